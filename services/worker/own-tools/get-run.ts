import { z } from "zod";
import { runSummaryEntity } from "../../../machines/run/report.ts";
import { Id } from "../../../schemas/names.ts";
import { defineOwnTool } from "./own-tool.ts";

export const getRun = defineOwnTool({
  name: "get_run",
  group: "read",
  description: "Read the status and the answer of a run in this workspace.",
  input: z.strictObject({ run_id: Id }),
  readOnly: true,
  async run({ run_id: runId }, { hold: { bench, request } }) {
    const { log, answer } = await bench.platform.entities.load(runSummaryEntity, runId);
    if (log?.workspace !== request.workspace) throw new Error(`There is no run ${runId} in this workspace.`);
    const heading = `Run ${runId} of ${log.agent.name}: ${log.status}, ${log.total.turns} turns.`;
    return [heading, `Task: ${log.task}`, log.failure?.message, answer].filter(Boolean).join("\n");
  },
});

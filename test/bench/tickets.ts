// Measures what Stint adds to each ticket of an orchestration and to each segment of a goal, at two sizes.
import { becomesTrueWithin } from "../../infra/async/pause.ts";
import { newId } from "../../infra/new-id.ts";
import { deriveId } from "../../machines/derive-id.ts";
import { goalEntity, isOver } from "../../machines/goal/machine.ts";
import { approvalIdOf, orchestrationEntity, proposalIn } from "../../machines/orchestration/machine.ts";
import { callerCredentials } from "../../schemas/provider-variables.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { removeFolder, temporaryFolder } from "../support/servers/test-server.ts";
import { built } from "./built.ts";

const { startRuntime } = await built<typeof import("../../services/runtime.ts")>("services/runtime");
const { sendMessage } = await built<typeof import("../../services/edges/api/actions/send-message.ts")>(
  "services/edges/api/actions/send-message",
);

const PATIENCE_MS = 300_000;
const [home, folder] = [temporaryFolder("bench"), temporaryFolder("bench")];
const model = await startScriptedModel(
  ({ tools, replies, last }) => {
    if (replies > 0 || !tools.includes("propose_orchestration")) return "Done.";
    const tickets = Array.from({ length: Number(last.text) }, (_, index) => {
      const needs = index > 0 ? [`t${index - 1}`] : [];
      return { id: `t${index}`, title: "Part", description: "Do it.", agent: "default", needs };
    });
    return { calls: [{ name: "propose_orchestration", input: { goal: "Measure.", tickets } }] };
  },
  { record: false },
);
const env = { PATH: process.env.PATH, STINT_HOME: home };
const runtime = await startRuntime({ env, except: ["api", "projector", "presence-roster"] });
const { platform } = runtime;
const { entities, journal } = platform;
const request = { workspace: "bench", folder, inPlace: true, credentials: callerCredentials(model.env) };

async function until(isSo: () => Promise<boolean>) {
  if (!(await becomesTrueWithin(PATIENCE_MS, isSo))) throw new Error("The work did not end.");
}

async function loop(segments: number) {
  const started = await sendMessage(platform, { ...request, prompt: `/loop --max ${segments} Do it.` });
  if (started.outcome === "goal") await until(async () => isOver(await entities.load(goalEntity, started.goalId)));
}

async function chainOfTickets(tickets: number) {
  const runId = newId("run");
  await sendMessage(platform, { ...request, runId, mode: "orchestrate", prompt: String(tickets) });
  const id = deriveId("orch", runId);
  const load = () => entities.load(orchestrationEntity, id);
  await until(async () => (await load()).value === "proposed");
  const approvalId = approvalIdOf(proposalIn((await load()).context));
  await journal.send({ kind: "orchestration", id }, { workspace: "bench", correlationId: runId }, [
    { type: "approval.answered", data: { commandId: "bench", approvalId, approved: true, by: "bench" } },
  ]);
  await until(async () => (await load()).value === "completed");
}

try {
  const rows = [];
  for (const work of [loop, chainOfTickets]) {
    await work(10);
    for (const size of [10, 100]) {
      const [cpuBefore, startedAt] = [process.cpuUsage(), performance.now()];
      await work(size);
      const { user, system } = process.cpuUsage(cpuBefore);
      const each = (ms: number) => Math.round(ms / size);
      rows.push({
        work: work.name,
        size,
        msEach: each(performance.now() - startedAt),
        cpuMsEach: each((user + system) / 1000),
      });
    }
  }
  console.table(rows);
} finally {
  await runtime.stop();
  await model.close();
  [home, folder].forEach(removeFolder);
}

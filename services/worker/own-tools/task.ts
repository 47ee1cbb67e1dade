import { z } from "zod";
import { deriveId } from "../../../machines/derive-id.ts";
import {
  MAX_DEPTH,
  nextSubagentId,
  settingsForSubagent,
  SUBAGENT_MAX_TURNS,
  TASK_TOOL,
} from "../../../machines/run/delegation.ts";
import { chainBudgetLeftCents } from "../../../machines/run/limits.ts";
import { askFrom } from "../../../machines/space/mentions.ts";
import { checkCostCap, findAgent, layerFor } from "../../../machines/workspace/agents.ts";
import { workspaceEntity } from "../../../machines/workspace/workspace.ts";
import type { Delegation } from "../../../schemas/events/run.ts";
import { resolveOrder } from "../../common/orders.ts";
import type { Hold } from "../hold.ts";
import { defineOwnTool } from "./own-tool.ts";

const Input = z.strictObject({
  prompt: z.string().min(1).describe("The whole task. The subagent sees nothing of your conversation."),
  agent: z.string().optional().describe("One of the team's agents. By default one like you."),
  detached: z.boolean().optional().describe("Go on without waiting. You are told when it ends."),
});

export const task = defineOwnTool({
  name: TASK_TOOL,
  group: "delegation",
  description:
    "Give a task to a subagent, which has its own context and works on the same files. " +
    "Several calls in one reply run at once.",
  input: Input,
  readOnly: true,
  isOffered: ({ depth }) => depth < MAX_DEPTH,
  async run(input, { hold, open }) {
    const last = hold.context.subagents.at(-1);
    // After a crash this call may have its subagent already.
    const begun = open.started && last?.callId === open.call.id ? last : undefined;
    const delegation = begun ?? (await delegate(hold, open.call.id, input));
    if (!begun) hold.record({ type: "subagent.requested", data: delegation });
    return `Started subagent ${delegation.childRunId}. You are told when it ends.`;
  },
});

async function delegate(
  hold: Hold,
  callId: string,
  { prompt, agent: named, detached = false }: z.infer<typeof Input>,
): Promise<Delegation> {
  const { request, bench } = hold;
  const { entities, credentials, store } = bench.platform;
  const { workspace, mode, wake } = request;
  // Its spend would come after its segment's, and so escape the goal's budget.
  if (detached && wake.goalId)
    throw new Error("Not started: work on a goal waits for its subagents. Leave out detached.");
  if (chainBudgetLeftCents(hold.context) <= 0)
    throw new Error("Not started: the cost cap leaves nothing for a subagent.");

  const { settings: all } = await entities.load(workspaceEntity, workspace);
  const agent = findAgent(workspace, all, named ?? request.agent.name);
  const settings = {
    max_turns: layerFor(all, agent).max_turns ?? SUBAGENT_MAX_TURNS,
    model: agent.id === request.agent.id ? request.settings.model : undefined,
  };
  const childRunId = nextSubagentId(hold.context);
  const ask = {
    ...askFrom({ ...request, terms: request }),
    runId: childRunId,
    agent: agent.name,
    task: prompt,
    wake,
    settings,
  };
  const { terms } = await resolveOrder(bench.platform, { workspace, settings: all, ask, mode });
  const limited = settingsForSubagent(hold.context, terms.settings, detached);
  checkCostCap(limited, terms.priced);

  // It may outlive this chain, and so needs a key of its own.
  const { credentialRef: key } = request;
  const credentialRef =
    key && (await store.outages.waitOut(() => credentials.copyCaller(key, deriveId("key", childRunId))));
  return {
    callId,
    childRunId,
    detached,
    agent,
    task: prompt,
    mode,
    terms: { ...terms, settings: limited, credentialRef },
  };
}

import type { Platform } from "../../infra/platform.ts";
import { releaseSlots, slotsEntity } from "../../machines/agent/slots.ts";
import { requestIn } from "../../machines/run/context.ts";
import { proposalKeyOf, proposalOf } from "../../machines/run/contract.ts";
import { endWithContinuation } from "../../machines/run/ending.ts";
import { phaseOf, runEntity } from "../../machines/run/machine.ts";
import { closeChain, reportDetached } from "../../machines/space/close.ts";
import { keysInUse } from "../../machines/space/keys.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { RunData } from "../../schemas/events/run.ts";
import { sendNewCommands, tendRun } from "./tend-run.ts";

type Ending = RunData<"AgentRunCompleted">;

/** Takes a run's result to whoever waits for it: the run that it continues or works for, or else its space. */
export async function passOnResult(platform: Platform, ending: Ending, origin: Origin): Promise<void> {
  const { entities } = platform;
  const { runId, parentRunId, agent, spaceId, subagents } = ending;
  await entities.update(slotsEntity, agent.id, origin, (slots) => releaseSlots(slots, { runId, item: Infinity }));
  if (subagents.counted < subagents.started) await tendRun(platform, runId, origin);

  if (parentRunId && ending.restartAttempt === 0) return reportToDelegator(platform, parentRunId, ending, origin);
  if (parentRunId) {
    const parent = await entities.update(runEntity, parentRunId, origin, (run) =>
      phaseOf(run) === "restarted" ? endWithContinuation(run.context, ending) : [],
    );
    const outlivedParent = parent.context.result?.continuesAs === runId;
    if (!outlivedParent || ending.depth > 0) return;
  }
  if (proposalOf(ending)) await keepKeyForProposal(platform, runId);
  await entities.update(spaceEntity, spaceId, origin, (space) => closeChain(space, ending));
}

/** The space is about to forget the caller's key, which the proposed steps or tickets will need. */
async function keepKeyForProposal({ entities, credentials }: Platform, runId: string): Promise<void> {
  const { credentialRef } = requestIn((await entities.load(runEntity, runId)).context);
  if (credentialRef) await credentials.copyCaller(credentialRef, proposalKeyOf(runId));
}

async function reportToDelegator(
  platform: Platform,
  parentRunId: string,
  ending: Ending,
  origin: Origin,
): Promise<void> {
  const { entities } = platform;
  const { runId, spaceId, status, answer, failure, total, workedMs } = ending;
  const { context: parent } = await entities.load(runEntity, parentRunId);
  const subagent = parent.subagents.find(({ childRunId }) => childRunId === runId);

  if (subagent?.detached && !subagent.result && status !== "cancelled") {
    // It is the top-level agent that can be woken, since a subagent has no place in the space.
    const root = requestIn((await entities.load(runEntity, ending.rootRunId)).context);
    const terms = { ...root, credentialRef: subagent.terms.credentialRef };
    await entities.update(spaceEntity, spaceId, origin, (space) => reportDetached(space, { ...root, terms }, ending));
  }
  const result = { commandId: runId, status, answer, failure, total, workedMs };
  await sendNewCommands(platform, parentRunId, [{ type: "subagent.finished", data: result }], origin);
  await releaseSubagentKey(platform, ending, subagent?.terms.credentialRef);
}

/** A subagent may outlive its parent, so it has its own copy of the key. A run that its ending woke takes that over. */
async function releaseSubagentKey(
  { entities, credentials }: Platform,
  { spaceId }: Ending,
  ref: string | undefined,
): Promise<void> {
  if (ref && !keysInUse(await entities.load(spaceEntity, spaceId)).includes(ref)) await credentials.forgetCaller(ref);
}

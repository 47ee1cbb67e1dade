import { LEASE_MS } from "../../../infra/nats/work-queue.ts";
import { askApproval, denyCall } from "../../../machines/run/approval.ts";
import { type OpenCall, setupIn } from "../../../machines/run/context.ts";
import type { Hold } from "../hold.ts";
import type { OwnTool } from "../own-tools/own-tool.ts";
import { callTool, parseInput } from "../tools/call-tool.ts";
import type { Tool } from "../tools/tool.ts";
import { callContext } from "./call-context.ts";
import { describeCall, objectionTo } from "./guard.ts";
import { toolsAtHand } from "./toolbox.ts";

export async function runTool(hold: Hold, open: OpenCall): Promise<void> {
  const { signal, watchdog, live } = hold;
  const { call } = open;
  const { id: callId, name } = call;
  const confinement = await hold.confinement();
  const tools = await toolsFor(hold, open);

  // A call that cannot run is not worth a person's approval: the model is told what is wrong with it.
  const canRun = tools[0]?.name === name && parseInput(tools[0], call.input).success;
  const objection = open.isApproved || !canRun ? undefined : await objectionTo(hold, confinement, call);
  if (objection) {
    const grounds = { reason: objection.reason, detail: describeCall(call) };
    return hold.record(
      ...(objection.verdict === "deny"
        ? [denyCall(open, grounds)]
        : askApproval(hold.context, open, grounds, Date.now())),
    );
  }

  const repeatable = tools.find((tool) => tool.name === name)?.readOnly ?? true;
  hold.record({ type: "tool.started", data: { callId, name, repeatable } });
  if (!repeatable) await storeBeforeActing(hold);
  const result = await watchdog.watch(() =>
    callTool(tools, call, { ...callContext(hold, confinement, callId), signal }),
  );
  live.endStep();

  const waitsForSubagent = hold.context.openCalls.some((each) => each.call.id === callId && each.subagentId);
  if (waitsForSubagent) return;
  const sandboxViolation = result.exitCode ? confinement.violationIn(result.output) : undefined;
  hold.record({
    type: "tool.completed",
    data: { callId, name, sandboxViolation, elapsedMs: watchdog.lapMs(), ...result },
  });
}

/** The tool that is called. If the run was offered none of that name, all that it was, for the model to be told of. */
async function toolsFor(hold: Hold, open: OpenCall): Promise<Tool[]> {
  const offered = setupIn(hold.context).tools;
  const isOffered = (name: string): boolean => offered.some((definition) => definition.name === name);
  const atHand = await toolsAtHand(hold);
  const called = isOffered(open.call.name) ? atHand.find(({ name }) => name === open.call.name) : undefined;
  const bind = (tool: Tool | OwnTool): Tool =>
    "group" in tool ? { ...tool, run: (input, context) => tool.run(input, { ...context, hold, open }) } : tool;
  return (called ? [called] : atHand.filter(({ name }) => isOffered(name))).map(bind);
}

/** Once `tool.started` is stored, no other worker will ever run this call. */
export async function storeBeforeActing({ log }: Hold): Promise<void> {
  let askedAt = performance.now();
  await log.stored();
  // A process that was frozen may hold an acknowledgement from before it lost the run.
  while (performance.now() - askedAt > LEASE_MS / 2) {
    askedAt = performance.now();
    log.refresh();
    await log.stored();
  }
}

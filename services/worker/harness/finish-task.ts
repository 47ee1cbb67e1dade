import type { AnsweredTask } from "../../../machines/run/delegation.ts";
import type { Hold } from "../hold.ts";
import { presentText } from "../tools/call-tool.ts";
import { callContext } from "./call-context.ts";

/** Gives a `task` call its subagent's answer, within the limits of any tool's output. */
export async function finishTask(hold: Hold, { call, text, isError }: AnsweredTask): Promise<void> {
  const result = await presentText(text, callContext(hold, await hold.confinement(), call.id));
  hold.record({
    type: "tool.completed",
    data: { ...result, callId: call.id, name: call.name, isError, elapsedMs: hold.watchdog.lapMs() },
  });
}

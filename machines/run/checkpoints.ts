import type { RunContext } from "./context.ts";

/** A folder that is worked on in place is the user's, and Stint keeps no store beside it. */
export function hasCheckpoints({ request }: RunContext): boolean {
  return request?.place.kind === "copy" && request.adapter === "harness";
}

/** A subagent works in the same files. */
export function mayHaveWritten({ openCalls }: RunContext, callId: string): boolean {
  const open = openCalls.find(({ call }) => call.id === callId);
  return open?.started?.repeatable === false || open?.subagentId !== undefined;
}

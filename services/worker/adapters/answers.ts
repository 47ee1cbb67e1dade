import { isDeepStrictEqual } from "node:util";
import { kindOf } from "../../../machines/adapters/calls.ts";
import { resultsOfLastReply } from "../../../machines/adapters/prompt.ts";
import { callsIn } from "../../../machines/adapters/reports.ts";
import { lastReplyIndex } from "../../../machines/context/state.ts";
import { setupIn } from "../../../machines/run/context.ts";
import { isAgentsCall } from "../../../machines/run/outside.ts";
import type { ToolCall } from "../../../schemas/conversation.ts";
import type { Hold } from "../hold.ts";
import { objectionToAgent } from "./guard.ts";
import type { Question } from "./mailbox.ts";
import type { Session } from "./session.ts";

export function callsOfLastReply({ log }: Hold): ToolCall[] {
  const { entries } = log.state.conversation;
  const reply = entries[lastReplyIndex(entries)]?.message;
  return reply?.role === "assistant" ? callsIn(reply) : [];
}

/** The id of the model's call that a question is about. An agent that makes up its own ids is taken to ask in order. */
export function callIdOf(hold: Hold, { callIds, proxied }: Session, { call }: Question): string | undefined {
  if (callsOfLastReply(hold).some(({ id }) => id === call.id)) return call.id;
  if (proxied !== "turns") return undefined;
  const taken = new Set(callIds.values());
  const free = hold.context.openCalls.filter(
    (open) => isAgentsCall(hold.context, open) && !open.started && !taken.has(open.call.id),
  );
  const likely = free.find((open) => kindOf(open.call) === kindOf(call)) ?? free[0];
  if (likely && !callIds.has(call.id)) callIds.set(call.id, likely.call.id);
  return callIds.get(call.id);
}

/** Answers the agent wherever the journal has the answer already. Questions about open calls are left. */
export async function answerWhatIsSettled(hold: Hold, session: Session): Promise<void> {
  const { tools } = setupIn(hold.context);
  const resultOf = (id: string | undefined): { output: string; isError: boolean } | undefined =>
    resultsOfLastReply(hold.log.state).find(({ callId }) => callId === id);

  for (const question of session.mailbox.questions) {
    // Stint's own tools are guarded where they run.
    if (tools.some(({ name }) => name === question.call.name)) question.answer();
    else {
      const callId = callIdOf(hold, session, question);
      const isOfNextReply = callId === undefined && session.proxied !== "turns";
      if (isOfNextReply || hold.context.openCalls.some(({ call }) => call.id === callId)) continue;
      // A call that is in no reply cannot wait for a person, so it runs only if nothing objects.
      const objection = resultOf(callId)?.output ?? (await objectionToAgent(hold, question.call))?.reason;
      session.wasRefused ||= objection !== undefined;
      question.answer(objection);
    }
  }

  // The run machine runs these calls, as for the harness, and the agent comes for their results.
  for (const request of session.mailbox.toolRequests) {
    const { name, input } = request.call;
    const calls = callsOfLastReply(hold).filter((call) => call.name === name && !session.handedOver.has(call.id));
    const call = calls.find((each) => isDeepStrictEqual(each.input, input)) ?? calls[0];
    const result = resultOf(call?.id);
    if (!call || !result) continue;
    session.handedOver.add(call.id);
    request.answer(result);
  }
}

/** Only what the journal has as a call is run. A request that is none would otherwise wait for ever. */
export function refuseStrayToolRequests(session: Session): void {
  for (const request of session.mailbox.toolRequests) {
    const { name } = request.call;
    if (session.awaitsResultOf(name)) continue;
    request.answer({ output: `Not run: call ${name} as a tool, not from inside another call.`, isError: true });
  }
}

import { isDeepStrictEqual } from "node:util";
import { type AnnouncedCall, harnessCallsFor, kindOf, whyNoSuchCall } from "../../../machines/adapters/calls.ts";
import { resultsOfLastReply } from "../../../machines/adapters/prompt.ts";
import { callsIn } from "../../../machines/adapters/reports.ts";
import { lastReplyIndex } from "../../../machines/context/state.ts";
import { strictness } from "../../../machines/guardrails/rules.ts";
import type { Objection } from "../../../machines/run/approval.ts";
import { setupIn } from "../../../machines/run/context.ts";
import { isAgentsCall } from "../../../machines/run/outside.ts";
import type { ToolCall } from "../../../schemas/conversation.ts";
import type { Verdict } from "../../../schemas/guardrails.ts";
import { describeCall, objectionTo } from "../harness/guard.ts";
import type { Hold } from "../hold.ts";
import { realPathOf, startingAt } from "../tools/files/resolve-inside.ts";
import type { Question } from "./mailbox.ts";
import type { Session } from "./session.ts";

/** The rule that stands in the way of an outside agent's call, if any: its mode, its `tools` or a guardrail. */
export async function objectionToAgent(
  hold: Hold,
  call: AnnouncedCall,
): Promise<(Objection & { verdict: Verdict }) | undefined> {
  const kind = kindOf(call);
  const detail = describeCall({ ...call, type: "toolCall" });
  const reason = kind && whyNoSuchCall(kind, hold.request);
  if (reason) return { verdict: "deny", reason, detail };
  const confinement = await hold.confinement();
  const rulings = harnessCallsFor(call).map(async ({ input, ...each }) => {
    // The harness's file tools resolve symlinks by themselves, and an agent's may not.
    const path =
      typeof input.path === "string" &&
      (await realPathOf(startingAt(confinement.folders.workdir, input.path)).catch(() => false));
    return (await objectionTo(hold, confinement, { ...each, input: { ...input, path } })) ?? [];
  });
  const [strictest] = (await Promise.all(rulings)).flat().sort((a, b) => strictness(b.verdict) - strictness(a.verdict));
  return strictest && { verdict: strictest.verdict, reason: strictest.reason, detail };
}

export function callsOfLastReply({ log }: Hold): ToolCall[] {
  const { entries } = log.state.conversation;
  const reply = entries[lastReplyIndex(entries)]?.message;
  return reply?.role === "assistant" ? callsIn(reply) : [];
}

/** The id of the model's call that a question is about. An agent that makes up its own ids is taken to ask in order. */
export function callIdOf(hold: Hold, { callIds }: Session, { call }: Question): string | undefined {
  if (callsOfLastReply(hold).some(({ id }) => id === call.id)) return call.id;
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
      if (hold.context.openCalls.some(({ call }) => call.id === callId)) continue;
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
    const result = call ? resultOf(call.id) : { output: `Not run: the model did not call ${name}.`, isError: true };
    if (!result) continue;
    if (call) session.handedOver.add(call.id);
    request.answer(result);
  }
}

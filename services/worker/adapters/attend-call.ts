import { z } from "zod";
import { kindOf } from "../../../machines/adapters/calls.ts";
import type { CallResult } from "../../../machines/adapters/reports.ts";
import { mayBeTurn, resultsIn } from "../../../machines/adapters/wire.ts";
import { askApproval, denyCall } from "../../../machines/run/approval.ts";
import { isPaused, type OpenCall } from "../../../machines/run/context.ts";
import { isAgentsCall, orphan } from "../../../machines/run/outside.ts";
import { callContext } from "../harness/call-context.ts";
import { storeBeforeActing } from "../harness/run-tool.ts";
import type { Hold } from "../hold.ts";
import { RunError } from "../run-error.ts";
import { callTool } from "../tools/call-tool.ts";
import { answerWhatIsSettled, callIdOf, callsOfLastReply, refuseStrayToolRequests } from "./answers.ts";
import { actedUnasked } from "./failures.ts";
import { objectionToAgent } from "./guard.ts";
import type { Question } from "./mailbox.ts";
import { sendOnSideCall } from "./model-calls.ts";
import type { Session } from "./session.ts";

const MAX_TIMEOUT_MS = 86_400_000;

/** Follows the agent through its reply's calls, in whatever order it makes them, until the first is done or held up. */
export async function attendCall(hold: Hold, { call }: OpenCall): Promise<void> {
  const { signal, watchdog, outside: session } = hold;
  const first = (): OpenCall | undefined => hold.context.openCalls.find((open) => open.call.id === call.id);
  const isAtWork = (): boolean => first() !== undefined && !first()?.approval;
  const isToStop = (): boolean => signal.aborted || isPaused(hold.context);
  if (session) {
    const endExcuse = excuseCommand(hold, call.input);
    await watchdog
      .watch(async () => {
        while (!isToStop() && (await attend(hold, session, signal)) && isAtWork()) {
          if (!(await session.mailbox.news())) refuseStrayToolRequests(session);
        }
      })
      .catch((error: unknown) => {
        if (!signal.aborted) throw error;
      })
      .finally(endExcuse);
  }
  const open = first();
  if (!open || open.approval) return;
  if (isToStop()) await session?.close();
  hold.record(orphan(hold.context, open, watchdog.lapMs()));
}

/** A command inside its time-out is not silence. Returns the function that ends the excuse. */
function excuseCommand({ watchdog, request }: Hold, input: Record<string, unknown>): () => void {
  if (kindOf({ name: "", input }) !== "execute") return () => {};
  const limitMs = z
    .number()
    .max(MAX_TIMEOUT_MS)
    .catch(request.settings.timeout_seconds * 1000)
    .parse(input.timeout);
  let release: (() => void) | undefined = watchdog.excuse();
  const timer = setTimeout(end, limitMs);
  function end(): void {
    clearTimeout(timer);
    release?.();
    release = undefined;
  }
  return end;
}

/** Deals with what has come. False when the agent has gone past its open calls, so that no result will follow. */
async function attend(hold: Hold, session: Session, signal: AbortSignal): Promise<boolean> {
  const { mailbox, callIds } = session;
  const openCall = (id: string | undefined): OpenCall | undefined =>
    hold.context.openCalls.find((open) => open.call.id === id && isAgentsCall(hold.context, open));
  // Looked at first, so that every result that came before it is taken.
  const hasMovedOn = mailbox.reports.some(
    (report) =>
      report.type === "ended" ||
      (report.type === "said" && session.proxied !== "turns" && report.replyId !== session.lastReplyId),
  );

  for (const question of mailbox.questions) {
    const open = openCall(callIdOf(hold, session, question));
    if (open) await rule(hold, question, open);
  }
  await answerWhatIsSettled(hold, session);

  // What else it has told stays in order, for the next reply.
  for (const report of mailbox.reports.filter((each) => each.type === "finished")) {
    const open = openCall(callIds.get(report.callId) ?? report.callId);
    if (open) await complete(hold, session, open, report);
  }
  for (const request of mailbox.modelRequests) {
    const results = resultsIn(request.body).filter(
      ({ callId }) => mayBeTurn(request.body) && callsOfLastReply(hold).some(({ id }) => id === callId),
    );
    if (results.length === 0) await sendOnSideCall(hold, session, request, signal);
    else {
      for (const result of results) {
        const open = openCall(result.callId);
        if (open) await complete(hold, session, open, result);
      }
      return false;
    }
  }
  return !hasMovedOn;
}

async function rule(hold: Hold, question: Question, open: OpenCall): Promise<void> {
  const { id: callId, name, input } = open.call;
  if (open.approval) return;
  // Either may show what the other leaves out: the call as the model made it, and as the agent asks for it.
  const objection = await objectionToAgent(
    hold,
    { ...open.call, paths: question.call.paths },
    { ...question.call, input: { ...input, ...question.call.input } },
  );
  if (!objection || (objection.verdict === "prompt" && open.isApproved)) {
    if (!open.started) hold.record({ type: "tool.started", data: { callId, name, repeatable: false } });
    await storeBeforeActing(hold);
    question.answer();
  } else if (objection.verdict === "deny") hold.record(denyCall(open, objection));
  // A person is asked about one call at a time, in order.
  else if (hold.context.openCalls[0]?.call.id === callId)
    hold.record(...askApproval(hold.context, open, objection, Date.now()));
}

async function complete(hold: Hold, session: Session, open: OpenCall, { output, isError }: CallResult): Promise<void> {
  const { id: callId, name } = open.call;
  const confinement = await hold.confinement();
  // A result is cut, saved whole and cleared of secrets just as one of the harness's own.
  const done = { name, description: "", input: z.unknown(), readOnly: true, run: () => ({ output, isError }) };
  const context = { ...callContext(hold, confinement, callId), secrets: [...confinement.secrets, session.token] };
  const result = await callTool([done], { ...open.call, malformed: undefined }, context);
  const sandboxViolation = isError ? confinement.violationIn(output) : undefined;
  if (!open.started) hold.record({ type: "tool.started", data: { callId, name, repeatable: false } });
  hold.record({
    type: "tool.completed",
    data: { ...result, callId, name, sandboxViolation, elapsedMs: hold.watchdog.lapMs() },
  });

  const objection = open.started || open.isApproved || isError ? undefined : await objectionToAgent(hold, open.call);
  if (objection) throw new RunError(actedUnasked(hold.request, objection.reason));
}

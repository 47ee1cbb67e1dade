import { failuresOfLastReply, nextPrompt } from "../../../machines/adapters/prompt.ts";
import { callsIn } from "../../../machines/adapters/reports.ts";
import { mayBeTurn } from "../../../machines/adapters/wire.ts";
import { isPaused } from "../../../machines/run/context.ts";
import { stillOwed } from "../../../machines/run/contract.ts";
import { failed, interrupted } from "../harness/call-model.ts";
import type { Hold } from "../hold.ts";
import { RunError } from "../run-error.ts";
import { redact } from "../tools/output/redact.ts";
import { answerWhatIsSettled, refuseStrayToolRequests } from "./answers.ts";
import type { HeldRequest } from "./held-request.ts";
import { passOnFailure, sendOn, sendOnSideCall } from "./model-calls.ts";
import { Session } from "./session.ts";
import { Turn } from "./turn.ts";

/** Gets one reply from an outside agent, which is started and prompted first where it has to be. */
export async function awaitReply(hold: Hold, finale: boolean): Promise<void> {
  const { signal } = hold;
  await hold.watchdog
    .watch(async () => {
      // A conversation with no reply may never have been saved.
      if (!(await attempt(hold, finale, signal, hold.log.state.conversation.replies > 0)))
        await attempt(hold, finale, signal, false);
    })
    .catch(async (error: unknown) => {
      if (!signal.aborted) throw error;
      await hold.outside?.close();
      hold.record(interrupted(hold));
    });
}

/** False when the program could not take up its conversation. */
async function attempt(hold: Hold, finale: boolean, signal: AbortSignal, resumes: boolean): Promise<boolean> {
  let turn: Turn | undefined;
  try {
    const session = await prompted(hold, finale, signal, resumes);
    turn = new Turn(hold, session, finale);
    await follow(hold, session, turn, signal);
    return true;
  } catch (error) {
    // Whatever went wrong, a reply that came is paid for.
    if (turn?.hasReply) await turn.record({ goesOn: true });
    if (!(error instanceof RunError) || hold.outside?.memory !== "resumed") throw error;
    await hold.outside.kill();
    return false;
  }
}

async function prompted(hold: Hold, finale: boolean, signal: AbortSignal, resumes: boolean): Promise<Session> {
  const running = hold.outside;
  if (running) {
    // Only an agent that waits at the proxy can be cut short between two turns. Another hears when it is done.
    const hasNews = hold.context.untold.length > running.told && (running.proxied === "turns" || finale);
    const canGoOn = (!hasNews || (await running.halt())) && (running.isPrompted || running.isAlive);
    if (!canGoOn) await running.kill();
  }
  const session = (hold.outside ??= new Session(hold, resumes));
  if (session !== running) await session.start(signal);
  if (!session.isPrompted) {
    const text = nextPrompt(hold.log.state, session.memory, session.told);
    session.told = hold.context.untold.length;
    await hold.log.stored();
    session.prompt(text);
  }
  return session;
}

async function follow(hold: Hold, session: Session, turn: Turn, signal: AbortSignal): Promise<void> {
  const { mailbox } = session;
  for (let isQuiet = false; ; isQuiet = !(await mailbox.news())) {
    signal.throwIfAborted();
    const closing = turn.takeReports();
    if (closing?.type === "ended") {
      mailbox.reports.shift();
      session.isPrompted = false;
      const { failure, answer, limit } = closing;
      if (failure)
        throw new RunError({ ...failure, message: redact(failure.message, (await hold.confinement()).secrets) });
      if (limit === "turns" && !turn.isFinale) {
        if (turn.hasReply) await turn.record({ goesOn: true });
        return hold.record({ type: "adapter.out_of_turns", data: {} });
      }
      if (turn.hasReply || answer || !session.wasRefused) return turn.record({ answer, isCut: limit === "output" });
      // Some agents stop at a refused call, and ACP gives a refusal no reason.
      session.wasRefused = false;
      session.prompt(["[Stint] Go on with your task.", ...failuresOfLastReply(hold.log.state)].join("\n\n"));
    } else if (closing || (isQuiet && turn.hasCalls)) return turn.record({ goesOn: true });
    if (isPaused(hold.context) && !turn.isPaid)
      return turn.hasReply ? turn.record({ goesOn: true }) : hold.record(interrupted(hold));
    if (isQuiet) refuseStrayToolRequests(session);
    await answerWhatIsSettled(hold, session);

    for (const request of mailbox.modelRequests) {
      if (!mayBeTurn(request.body)) await sendOnSideCall(hold, session, request, signal);
      else if (turn.isPaid) return turn.record({ goesOn: true });
      else if (await takeTurn(hold, turn, request, signal)) return;
    }
  }
}

/** False while the step goes on. After a failure the request is still held, and the run machine says when to try again. */
async function takeTurn(hold: Hold, turn: Turn, request: HeldRequest, signal: AbortSignal): Promise<boolean> {
  const hasToolsOff = turn.isFinale && !stillOwed(hold.context);
  const outcome = await sendOn(hold, request, { signal, isTurn: true, hasToolsOff });
  if ("failure" in outcome) {
    // An agent can mend its own request, by summarising or by leaving a feature out.
    const isForAgent = outcome.failure.kind === "overflow" || outcome.failure.code === "request_refused";
    if (isForAgent) await passOnFailure(hold, request, outcome);
    else hold.record(failed(hold, outcome.failure));
    return !isForAgent;
  }
  turn.takeProxied(outcome);
  if (callsIn(outcome).length === 0) {
    // Whether this is the answer shows in what the agent does next.
    request.answer(outcome.bytes);
    return false;
  }
  await turn.record({});
  await hold.log.stored();
  // No call of the finale is for the agent to make.
  if (!turn.isFinale) request.answer(outcome.bytes);
  return true;
}

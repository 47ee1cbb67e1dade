import type { RunData } from "../../schemas/events/run.ts";
import type { ChildReport, NewTicketEvent } from "../../schemas/events/ticket.ts";
import type { ErrorFamily } from "../../schemas/run.ts";
import { summaryOf } from "../run/retry.ts";
import { finishIfOver, KEEPER, move } from "./commands.ts";
import { draftIn } from "./context.ts";
import { inTurn, statusOf, type TicketState } from "./machine.ts";
import { isNews, wakeAssignee } from "./wake.ts";

type Ending = RunData<"AgentRunCompleted">;

const RECOVERY_MINUTES = [2, 10, 30];
const RECOVERABLE: ErrorFamily[] = ["transientUpstream", "processLost", "silentRun"];

/** A run's ending settles its ticket, unless someone has moved the ticket meanwhile. */
export function settle(ticket: TicketState, ending: Ending, endedAt: string): NewTicketEvent[] {
  const { runId, status, total } = ending;
  if (ticket.context.run?.runId !== runId) return [];
  const data = { runId, status, summary: summaryOf(ending), costCents: total.costCents };
  return inTurn(
    ticket,
    () => [{ type: "ticket.run_ended", data }],
    (now) => (status === "completed" ? tellOfChildren(now) : []),
    (now) => (now.value === "inProgress" && !now.context.run ? followEnding(now, ending, endedAt) : []),
    finishIfOver,
  );
}

function followEnding(ticket: TicketState, ending: Ending, endedAt: string): NewTicketEvent[] {
  const { runId, status, delivered, failure } = ending;
  const reason = failure?.message ?? `Its run ended as ${status}.`;
  if (status === "completed") {
    if (ticket.context.children.some(({ isFinished }) => !isFinished)) return [];
    return move(ticket, delivered ? { to: "done", by: KEEPER } : { to: "failed", by: KEEPER, reason });
  }
  if (status !== "error") return move(ticket, { to: "blocked", by: KEEPER, reason });

  const minutes = failure && RECOVERABLE.includes(failure.family) && RECOVERY_MINUTES[ticket.context.recoveries];
  if (!minutes) return move(ticket, { to: "failed", by: KEEPER, reason });
  const dueAt = new Date(Date.parse(endedAt) + minutes * 60_000).toISOString();
  return [{ type: "timer.set", data: { timerId: runId, dueAt } }];
}

export function recoverIfDue(ticket: TicketState): NewTicketEvent[] {
  const { recovery, attempt, summary = "" } = ticket.context;
  if (!recovery?.isDue) return [];
  const retry = { parentRunId: recovery.runId, attempt: attempt + 1, summary };
  return wakeAssignee(ticket, { reason: "recovery", retry, automatic: true });
}

export function reportOf(child: TicketState): ChildReport {
  const { ticketId, title } = draftIn(child.context);
  const { revision, isFinished, summary, reason, runs } = child.context;
  const outcome = isFinished ? { summary: summary ?? reason, lastRunId: runs.at(-1)?.runId } : {};
  return { ticketId, title, status: statusOf(child), revision, isFinished, ...outcome };
}

export function hearFromChild(parent: TicketState, report: ChildReport): NewTicketEvent[] {
  const known = parent.context.children.find(({ ticketId }) => ticketId === report.ticketId);
  if (known && known.revision >= report.revision) return [];
  return inTurn(
    parent,
    () => [{ type: "ticket.child_reported", data: report }],
    (now) => (report.isFinished ? tellOfChildren(now) : []),
  );
}

/** Children that finish during a run, or before a recovery, share the next run. */
function tellOfChildren(ticket: TicketState): NewTicketEvent[] {
  const { run, recovery, sponsor, children } = ticket.context;
  const isUnderWay = ticket.value === "inProgress" || ticket.value === "blocked" || ticket.value === "inReview";
  if (!isUnderWay || !sponsor || run || recovery || !children.some(isNews)) return [];
  return inTurn(
    ticket,
    (now) => move(now, { to: "inProgress", by: KEEPER }),
    (now) => wakeAssignee(now, { reason: "childCompleted" }),
  );
}

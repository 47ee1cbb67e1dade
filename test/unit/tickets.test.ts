import * as fc from "fast-check";
import { expect, test } from "vitest";
import { heartbeatsIn, keepHeartbeat, noteEnding } from "../../machines/follow-up/decide.ts";
import { followUpEntity, type FollowUpState, pendingIn } from "../../machines/follow-up/machine.ts";
import { noSpend } from "../../machines/run/spend.ts";
import { assign, KEEPER, move } from "../../machines/ticket/commands.ts";
import { isFinal, statusOf, ticketEntity, type TicketState } from "../../machines/ticket/machine.ts";
import { hearFromChild, recoverIfDue, settle } from "../../machines/ticket/settle.ts";
import { StintError } from "../../schemas/errors.ts";
import type { NewFollowUpEvent } from "../../schemas/events/follow-up.ts";
import type { RunData } from "../../schemas/events/run.ts";
import type { NewTicketEvent } from "../../schemas/events/ticket.ts";
import { EndStatus, ErrorFamily } from "../../schemas/run.ts";
import { TicketStatus } from "../../schemas/ticket.ts";

const NOON = "2030-01-01T12:00:00.000Z";
const after = (ticket: TicketState, events: NewTicketEvent[]) =>
  events.reduce((state, event) => ticketEntity.evolve(state, { ...event, at: NOON }), ticket);

const draft = { ticketId: "t", workspace: "ws", title: "Mend it", description: "", createdBy: KEEPER, spaceId: "s" };
const created = after(ticketEntity.initial, [{ type: "TicketCreated", data: draft }]);

const assignWith = (ticket: TicketState, credentialRef?: string) =>
  assign(ticket, { assignee: "coder", by: KEEPER, sponsor: { askedBy: "user", credentialRef } });

function end(ticket: TicketState, status: EndStatus, family: ErrorFamily = "unknown") {
  const failure = status === "completed" ? undefined : { family, code: "x", message: "It broke." };
  const ending = {
    runId: ticket.context.run?.runId ?? "none",
    status,
    failure,
    answer: "",
    delivered: !failure,
    total: noSpend(true),
  };
  return settle(ticket, ending as RunData<"AgentRunCompleted">, NOON);
}

function fire(ticket: TicketState): NewTicketEvent[] {
  const { runId: timerId = "none", dueAt = NOON } = ticket.context.recovery ?? {};
  const fired = { type: "timer.fired", data: { timerId, dueAt } } as const;
  return [fired, ...recoverIfDue(after(ticket, [fired]))];
}

test.each(ErrorFamily.options)("a run that keeps failing as %s", (family) => {
  let ticket = after(created, assignWith(created));
  const attempts = [];
  for (ticket = after(ticket, end(ticket, "error", family)); ticket.context.recovery;) {
    const { dueAt, runId } = ticket.context.recovery;
    const events = fire(ticket);
    expect(events[1]).toMatchObject({ data: { automatic: true, retry: { parentRunId: runId, summary: "It broke." } } });
    ticket = after(ticket, events);
    attempts.push([ticket.context.attempt, (Date.parse(dueAt) - Date.parse(NOON)) / 60_000]);
    ticket = after(ticket, end(ticket, "error", family));
  }

  const recovers = ["transientUpstream", "processLost", "silentRun"].includes(family);
  expect(attempts).toEqual(
    recovers
      ? [
          [1, 2],
          [2, 10],
          [3, 30],
        ]
      : [],
  );
  expect(ticket.value).toBe("failed");
});

test("whatever happens to a ticket, it has one run at a time, and holds a key exactly while it may need one", async () => {
  type Action = (ticket: TicketState, step: number) => NewTicketEvent[];
  const action = fc.oneof(
    fc.constant<Action>((ticket, step) => assignWith(ticket, `key-${step}`)),
    fc.constant<Action>(fire),
    fc.constantFrom(...TicketStatus.options).map(
      (to): Action =>
        (ticket) =>
          move(ticket, { to, by: KEEPER }),
    ),
    fc.constantFrom(...EndStatus.options).map(
      (status): Action =>
        (ticket) =>
          end(ticket, status, "processLost"),
    ),
    fc.tuple(fc.constantFrom("a", "b"), fc.nat(4)).map(([ticketId, revision]): Action => {
      const isFinished = revision % 2 === 1;
      return (ticket) =>
        hearFromChild(ticket, { ticketId, title: "", status: isFinished ? "done" : "open", revision, isFinished });
    }),
  );
  const property = fc.property(fc.array(action, { maxLength: 40, size: "max" }), (actions) => {
    let ticket = created;
    const kept = new Set<string | undefined>();
    for (const [step, act] of actions.entries()) {
      let events: NewTicketEvent[] = [];
      try {
        events = act(ticket, step);
      } catch (error) {
        if (!(error instanceof StintError)) throw error;
      }
      for (const event of events) {
        if (event.type === "TicketAssigned") kept.add(event.data.sponsor.credentialRef);
        if (event.type === "keys.released") for (const ref of event.data.refs) kept.delete(ref);
        if (event.type === "work.requested") expect(kept).toContain(event.data.credentialRef);
        if (event.type === "work.requested" || event.type === "keys.released")
          expect(ticket.context.run).toBeUndefined();
        ticket = after(ticket, [event]);
      }
      const { isFinished, run, sponsor } = ticket.context;
      expect(isFinished).toBe(isFinal(statusOf(ticket)) && !run);
      expect([...kept]).toEqual(sponsor && !isFinished ? [sponsor.credentialRef] : []);
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 150 });
});

test("a heartbeat keeps to its time zone, fires once for all that it missed, and skips a beat while it is at work", () => {
  const heartbeat = { cron: "0 9 * * *", timezone: "Europe/Berlin", prompt: "Look around." };
  let state: FollowUpState = followUpEntity.initial;
  const record = (events: NewFollowUpEvent[]) => {
    state = events.reduce((before, event) => followUpEntity.evolve(before, { ...event, at: NOON }), state);
    return events.filter(({ type }) => type === "work.requested").length;
  };
  const beatAt = (now: string) => {
    record([{ type: "timer.fired", data: { timerId: state.context.timerId ?? "", dueAt: now } }]);
    const beat = { workspace: "ws", agent: "watch", heartbeat, spaceId: undefined, nowMs: Date.parse(now) };
    const runs = record(keepHeartbeat(state, beat)) + record(keepHeartbeat(state, beat));
    return [runs, pendingIn(state)?.dueAt];
  };

  expect(beatAt("2030-03-20T12:00:00Z")).toEqual([0, "2030-03-21T08:00:00.000Z"]);
  expect(beatAt("2030-04-10T12:00:00Z")).toEqual([1, "2030-04-11T07:00:00.000Z"]);
  expect(beatAt("2030-04-11T07:00:00Z")).toEqual([0, "2030-04-12T07:00:00.000Z"]);
  record(noteEnding(state, state.context.run!.runId));
  expect(beatAt("2030-04-12T07:00:00Z")).toEqual([1, "2030-04-13T07:00:00.000Z"]);

  expect([...heartbeatsIn({ defaults: { heartbeat } }).keys()]).toEqual(["default"]);
  expect([...heartbeatsIn({ agents: { a: { heartbeat }, b: {} } }).keys()]).toEqual(["a"]);
});

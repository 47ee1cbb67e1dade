import { assign, setup, type SnapshotFrom } from "xstate";
import type { Entity } from "../../schemas/events/entities.ts";
import type { RunEvent } from "../../schemas/events/run.ts";
import { quickFoldOf } from "../fold/quick-fold.ts";
import { emptyContext, type RunContext } from "./context.ts";
import { openPushes } from "./held-pushes.ts";
import { changesFor } from "./updates.ts";

const note = { actions: "note" } as const;
const command = { guard: "isNewCommand", actions: "note" } as const;
const commands = {
  "run.steered": command,
  "run.pause_requested": command,
  "run.resume_requested": command,
  "run.stop_requested": command,
  "run.compact_requested": command,
  "subagent.finished": command,
} as const;
const whenOpen = { guard: "isOpenCall", actions: "note" } as const;

function to<Target extends string>(target: Target): { target: Target; actions: "note" } {
  return { target, actions: "note" };
}

const becomeRunnable = [{ guard: "isQueued", ...to("queued") }, to("runnable")] as const;

/** Whatever may happen around a model call. */
const aroundModelCall = { "model.failed": note, "context.pruned": note, "context.summarised": note } as const;

/** A run's life. Its state is the fold of its journal, and `nextStep` reads from it what the worker does next. */
export const runMachine = setup({
  types: { context: {} as RunContext, events: {} as RunEvent },
  actions: { note: assign(({ context, event }) => changesFor(context, event)) },
  guards: {
    isQueued: ({ event }) => "queued" in event.data && event.data.queued,
    isNewCommand: ({ context, event }) =>
      "commandId" in event.data && !context.inbox.commandIds.includes(event.data.commandId),
    isNewerClaim: ({ context, event }) => "epoch" in event.data && event.data.epoch > (context.owner?.epoch ?? 0),
    hasCalls: ({ event }) => "parts" in event.data && event.data.parts.some(({ type }) => type === "toolCall"),
    goesOn: ({ event }) => "goesOn" in event.data && event.data.goesOn === true,
    isOpenCall: ({ context, event }) => isOpenCall(context, event),
    isLastCall: ({ context, event }) => context.openCalls.length === 1 && isOpenCall(context, event),
    announcesFinale: ({ event }) => event.type === "advice.given" && event.data.kind === "finale",
    isFirstAnswer: ({ context, event }) =>
      [...(context.inbox.answer ? [] : context.openCalls), ...openPushes(context).filter(({ answer }) => !answer)].some(
        ({ approval }) => "approvalId" in event.data && approval?.approvalId === event.data.approvalId,
      ),
    endsApproval: ({ context, event }) =>
      [...context.openCalls, ...openPushes(context)].some(
        ({ approval }) => "timerId" in event.data && approval?.approvalId === event.data.timerId,
      ),
    isAboutPush: ({ event }) => "pushId" in event.data && event.data.pushId !== undefined,
    // A subagent's result may slip in ahead of an ending that was decided without it.
    countsAllSubagents: ({ context, event }) =>
      event.type === "AgentRunCompleted" &&
      event.data.subagents.counted === context.subagents.filter(({ result }) => result).length,
    isNotStopped: ({ context }) => !context.inbox.stop,
  },
}).createMachine({
  id: "run",
  context: emptyContext,
  initial: "new",
  states: {
    new: {
      on: {
        // A command may overtake the dispatcher.
        ...commands,
        "run.requested": [{ guard: "isQueued", ...to("open.queued") }, to("open.runnable")],
      },
    },
    open: {
      initial: "runnable",
      on: {
        ...commands,
        "run.liveness_changed": note,
        "timer.set": note,
        "timer.fired": { guard: "endsApproval", ...note },
        // An ending first gives each open call a result, whoever records it.
        "tool.completed": whenOpen,
        "approval.answered": { guard: "isFirstAnswer", ...note },
        ApprovalSettled: note,
        AgentRunCompleted: { guard: "countsAllSubagents", ...to("ended") },
      },
      states: {
        queued: { description: "Waits for one of its agent's slots.", on: { "run.admitted": to("runnable") } },
        runnable: { description: "Waits for a worker.", on: { "run.claimed": to("running.resumed") } },
        running: {
          initial: "preparing",
          on: {
            "run.claimed": { guard: "isNewerClaim", ...note },
            "run.waiting": to("waiting"),
            "silence.noticed": note,
            "files.checkpointed": note,
            "adapter.started": note,
            "adapter.out_of_turns": note,
            "model.spent": note,
            PushDecided: note,
            ApprovalRequested: { guard: "isAboutPush", ...note },
          },
          states: {
            resumed: { type: "history" },
            preparing: { on: { "run.started": to("thinking") } },
            thinking: {
              description: "At a turn boundary, or in the model call that follows.",
              on: {
                ...aroundModelCall,
                "model.replied": [{ guard: "hasCalls", ...to("acting") }, { guard: "goesOn", ...note }, to("answered")],
                "context.forked": note,
                "steering.delivered": note,
                "advice.given": [{ guard: "announcesFinale", ...to("finale") }, note],
                "run.restarted": { guard: "isNotStopped", ...to("#run.open.restarted") },
              },
            },
            acting: {
              description: "Runs the reply's tool calls, in order.",
              on: {
                "tool.started": whenOpen,
                "tool.completed": { guard: "isLastCall", ...to("thinking") },
                "context.pinned": note,
                "deliverable.submitted": note,
                "subagent.requested": note,
                ApprovalRequested: note,
              },
            },
            answered: {
              description: "The model called no tool. The run completes, unless there is more to tell it.",
              on: { "steering.delivered": to("thinking"), "advice.given": to("thinking") },
            },
            finale: {
              description: "Out of turns: one more model call, for an interim summary.",
              on: { ...aroundModelCall, "model.replied": to("summedUp") },
            },
            summedUp: {
              description: "Only a deliverable that is still owed may run now.",
              on: { "tool.started": whenOpen, "deliverable.submitted": note },
            },
          },
        },
        waiting: {
          description: "Holds no worker: paused, backing off, handed back, or waiting for a subagent or an approval.",
          on: { "run.woken": becomeRunnable },
        },
        restarted: { description: "Waits for its continuation's result." },
      },
    },
    ended: {
      description:
        "Its continuation or subagents may outlive it, so it still hears of them, and passes a stop, pause or resume on.",
      on: {
        "run.stop_requested": command,
        "run.pause_requested": command,
        "run.resume_requested": command,
        "subagent.finished": command,
      },
    },
  },
});

function isOpenCall({ openCalls }: RunContext, { data }: RunEvent): boolean {
  return "callId" in data && openCalls.some(({ call }) => call.id === data.callId);
}

export type Run = SnapshotFrom<typeof runMachine>;

export const runEntity: Entity<"run", Run> = { kind: "run", ...quickFoldOf(runMachine, changesFor) };

type OpenValue = Extract<Run["value"], { open: unknown }>["open"];
export type Activity = Extract<OpenValue, { running: unknown }>["running"];
export type Phase = "new" | Extract<OpenValue, string> | "running" | "ended";

export function phaseOf({ value }: Run): Phase {
  if (typeof value === "string") return value;
  return typeof value.open === "string" ? value.open : "running";
}

/** What a running run is doing. */
export function activityOf({ value }: Run): Activity | undefined {
  return typeof value === "object" && typeof value.open === "object" ? value.open.running : undefined;
}

import { describe, expect, test } from "vitest";
import { getShortestPaths, getStateNodes } from "xstate/graph";
import { stamp } from "../../infra/journal/commit.ts";
import { foldOf } from "../../machines/fold/fold.ts";
import { advise } from "../../machines/run/advice.ts";
import { modelFailed } from "../../machines/run/backoff.ts";
import { requested, restart } from "../../machines/run/continuation.ts";
import { end, endWithContinuation } from "../../machines/run/ending.ts";
import { phaseOf, type Run, runEntity, runMachine } from "../../machines/run/machine.ts";
import { nextStep } from "../../machines/run/next-step.ts";
import { type RunState, runStateEntity } from "../../machines/run/state.ts";
import { nextWhileUnowned } from "../../machines/run/unowned.ts";
import { requestFor } from "../../machines/space/request.ts";
import { uuidOf } from "../../machines/workspace/agents.ts";
import type { NewRunEvent, RunEvent } from "../../schemas/events/run.ts";
import { RunSettings } from "../../schemas/settings/agent.ts";
import { call, usageOf } from "./context/support.ts";

const settings = RunSettings.parse({ model: "test/model", turn_limit_restarts: 1 });
const request = requestFor(
  {
    runId: "run",
    task: "Do it.",
    wake: { reason: "userMessage" },
    askedBy: "user",
    automatic: false,
    agent: { id: uuidOf("acme", "coder"), name: "coder" },
    mode: "chat",
    terms: { settings, priced: true, publishSteps: false, team: { agents: [] } },
  },
  { workspace: "acme", spaceId: "space", place: { kind: "inPlace", path: "/work", host: "host" } },
);
const folders = { root: "/work", workdir: "/work", scratchDir: "/scratch" };
const setup = {
  ...folders,
  system: "",
  tools: [],
  skills: [],
  windowTokens: 32_000,
  credentialSource: "none",
  notices: [],
};
const reply = { truncated: false, usage: usageOf(10), costCents: 1, elapsedMs: 1 };
const claim = (epoch: number): NewRunEvent => ({
  type: "run.claimed",
  data: { epoch, workerId: "w", host: "host", pid: 1 },
});
const stop: NewRunEvent = { type: "run.stop_requested", data: { commandId: "stop", only: false } };

function eventsFor({ context }: Run): RunEvent[] {
  if (!context.request) return stamp("run", [requested(request, false), requested(request, true)]);
  return stamp("run", [
    { type: "run.admitted", data: { item: 1, queued: false } },
    claim(1),
    { type: "run.started", data: setup },
    { type: "model.replied", data: { ...reply, parts: [{ type: "text", text: "Done." }] } },
    { type: "model.replied", data: { ...reply, parts: [call("c1")] } },
    advise("finale", "Sum up."),
    { type: "run.waiting", data: { item: 1, reason: "worker" } },
    restart(context),
    ...end(context, "completed").slice(-1),
  ]);
}

const paths = getShortestPaths(runMachine, {
  events: eventsFor,
  serializeState: ({ value }) => JSON.stringify(value),
}).map(({ state, steps }) => ({
  name: state._nodes.at(-1)!.id,
  value: state.value,
  history: steps.slice(1).map(({ event }) => event),
}));

const fold = (events: NewRunEvent[], from = runStateEntity.initial) =>
  stamp("run", events).reduce(runStateEntity.evolve, from);

const essenceOf = ({ value, status, context, historyValue }: Run) => ({
  value,
  status,
  context,
  history: Object.values(historyValue).flatMap((nodes) => nodes.map(({ id }) => id)),
});

/** Does for a run what the dispatcher and a worker would, with a model that answers at once. */
function driveToEnd(state: RunState, stepsLeft = 20): RunState {
  const { run } = state;
  if (phaseOf(run) === "ended" || stepsLeft === 0) return state;
  const step = nextStep(state, { nowMs: 0, isDraining: false });
  const outcomes: Record<string, () => NewRunEvent[]> = {
    new: () => [requested(request, false)],
    queued: () => [{ type: "run.admitted", data: { item: 1, queued: false } }],
    runnable: () => [claim((run.context.owner?.epoch ?? 0) + 1)],
    restarted: () => {
      const { result } = fold(end(run.context, run.context.inbox.stop ? "cancelled" : "completed"), state).run.context;
      return endWithContinuation(run.context, result!);
    },
    prepare: () => [{ type: "run.started", data: setup }],
    callModel: () => [{ type: "model.replied", data: { ...reply, parts: [{ type: "text", text: "Done." }] } }],
    runTool: () => [
      { type: "tool.completed", data: { callId: "c1", name: "bash", output: "", isError: false, elapsedMs: 1 } },
    ],
  };
  const due = step.do === "record" ? step.events : nextWhileUnowned(run, 0);
  const next = fold(due.length > 0 ? due : outcomes[step.do === "letGo" ? phaseOf(run) : step.do]!(), state);
  expect(next).not.toBe(state);
  return driveToEnd(next, stepsLeft - 1);
}

test("the paths reach every state of the machine", () => {
  const leaves = getStateNodes(runMachine).filter(({ type }) => type === "atomic");
  expect(new Set(paths.map(({ name }) => name))).toEqual(new Set(leaves.map(({ id }) => id)));
});

describe.each(paths)("$name", ({ name, value, history }) => {
  const state = fold(history);

  test("is what its history folds to", () => {
    expect(state.run.value).toEqual(value);
  });

  test("is left by the quick fold as by XState itself, over any three events", () => {
    const plain = foldOf(runMachine);
    const compare = (run: Run, depth: number) => {
      for (const event of depth > 0 ? eventsFor(run) : []) {
        const [quick, expected] = [runEntity.evolve(run, event), plain.evolve(run, event)];
        expect(essenceOf(quick)).toEqual(essenceOf(expected));
        if (quick !== run) compare(quick, depth - 1);
      }
    };
    compare(state.run, 3);
  });

  test("leads to one ending, which nothing replaces", () => {
    const ended = driveToEnd(state);
    const status = /finale|summedUp/.test(name) ? "turn_limit" : "completed";
    expect(ended.run.context.result).toMatchObject({ status });
    expect(ended.run.context.openCalls).toEqual([]);
    expect(fold([...end(ended.run.context, "error"), claim(9)], ended)).toBe(ended);
  });

  test("ends after a stop, with no further model call", () => {
    const { result, modelCalls } = driveToEnd(fold([stop], state)).run.context;
    expect(result?.status).toBe(name === "run.ended" ? "completed" : "cancelled");
    expect(modelCalls).toBe(state.run.context.modelCalls);
  });
});

const folded = (events: NewRunEvent[], from = runStateEntity.initial) =>
  stamp("run", events).reduce(runStateEntity.evolve, from);
const started = [requested(request), claim(1), { type: "run.started", data: setup } as const];

test("an outage is waited out in steps of half a second to a minute, for 30 minutes, from the journal alone", () => {
  const failure = { kind: "transient", code: "overloaded", message: "Busy." } as const;
  const delays: number[] = [];
  let state = folded(started);
  while (!state.run.context.failure) {
    state = folded([modelFailed(state.run.context, { failure, elapsedMs: 0, nowMs: 0, jitter: 0 })], state);
    if (!state.run.context.failure) delays.push(Date.parse(state.run.context.outage!.retryAt!));
  }

  expect([delays[0], Math.max(...delays), delays.reduce((a, b) => a + b)]).toEqual([500, 60_000, 30 * 60_000]);
  expect(state.run.context.failure.family).toBe("transientUpstream");
});

test("a run that waited a night for its subagent is charged only the time that the subagent worked", () => {
  const task = call("c1");
  const delegation = { callId: "c1", childRunId: "run-s1", detached: false, task: "Help.", terms: request };
  const waiting = folded([
    ...started,
    { type: "model.replied", data: { ...reply, elapsedMs: 0, parts: [task] } },
    { type: "subagent.requested", data: { ...delegation, agent: request.agent, mode: "chat" } },
    { type: "run.waiting", data: { item: 1, reason: "subagent" } },
  ]);
  const result = { status: "completed", answer: "", total: waiting.run.context.spend, workedMs: 700 } as const;
  const morning = stamp("run", [
    { type: "subagent.finished", data: { ...result, commandId: "run-s1" } },
    { type: "run.woken", data: { item: 2, queued: false } },
  ]).map((event) => ({ ...event, at: new Date(Date.now() + 8 * 3_600_000).toISOString() }));

  expect(morning.reduce(runStateEntity.evolve, waiting).run.context.elapsedMs).toBe(700);
});

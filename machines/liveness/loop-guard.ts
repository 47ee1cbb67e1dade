import { isDeepStrictEqual } from "node:util";
import type { ToolCall, ToolResult } from "../../schemas/conversation.ts";
import type { RunData, RunEvent } from "../../schemas/events/run.ts";
import { sameButForTimings } from "./same-result.ts";

const LONGEST_CYCLE = 5;
const ROUNDS_WITH_SAME_RESULTS = 3;
const ROUNDS_WITH_CHANGING_RESULTS = 10;
const TURNS_BETWEEN_ADVICE = 10;

interface Step {
  readonly call: ToolCall;
  readonly result: ToolResult;
}

/** How many steps in a row have repeated the step `length` before them: in their call, and in their result too. */
interface Cycle {
  readonly length: number;
  readonly sameCalls: number;
  readonly sameResults: number;
}

interface History {
  /** The last steps, newest first. */
  readonly recent: readonly Step[];
  /** The cycles that the newest step goes on with, shortest first. */
  readonly cycles: readonly Cycle[];
}

export interface LoopGuard {
  readonly history: History;
  /** The turn in progress. It is judged whole and in call order, as parallel calls finish in any order. */
  readonly calls: readonly ToolCall[];
  readonly results: readonly RunData<"tool.completed">[];
  /** Turns until the same loop is pointed out again. */
  readonly quietTurns: number;
}

export const emptyLoopGuard: LoopGuard = { history: { recent: [], cycles: [] }, calls: [], results: [], quietTurns: 0 };

export function evolveLoopGuard(guard: LoopGuard, event: RunEvent): LoopGuard {
  switch (event.type) {
    case "model.replied": {
      const calls = event.data.parts.filter((part) => part.type === "toolCall");
      return { history: guard.history, calls, results: [], quietTurns: guard.quietTurns };
    }
    case "tool.completed":
      return withResult(guard, event.data);
    case "advice.given":
      return event.data.kind === "loop" ? { ...guard, quietTurns: TURNS_BETWEEN_ADVICE } : guard;
    default:
      return guard;
  }
}

export function isLooping(guard: LoopGuard): boolean {
  return guard.history.cycles.some(isLoop);
}

/** What to tell the model at this turn boundary, if it repeats itself and was not just told so. */
export function loopAdvice({ history, quietTurns }: LoopGuard): string | undefined {
  const loop = quietTurns === 0 ? history.cycles.find(isLoop) : undefined;
  if (!loop) return undefined;
  const names = history.recent.slice(0, loop.length).map((step) => step.call.name);
  const calls = loop.length === 1 ? `${names[0]} call` : `cycle of calls (${names.toReversed().join(", ")})`;
  const rounds = (repeats: number): number => 1 + Math.floor(repeats / loop.length);
  return rounds(loop.sameResults) >= ROUNDS_WITH_SAME_RESULTS
    ? `You have repeated the same ${calls} ${rounds(loop.sameResults)} times in a row with the same result. ` +
        "You are in a loop. Change your approach, or say what blocks you."
    : `You have repeated the same ${calls} ${rounds(loop.sameCalls)} times in a row. ` +
        "If you are waiting for something, wait longer between checks. If this is a loop, change your approach.";
}

function isLoop({ length, sameCalls, sameResults }: Cycle): boolean {
  return (
    sameResults >= length * (ROUNDS_WITH_SAME_RESULTS - 1) || sameCalls >= length * (ROUNDS_WITH_CHANGING_RESULTS - 1)
  );
}

function withResult(guard: LoopGuard, completed: RunData<"tool.completed">): LoopGuard {
  const results = [...guard.results, completed];
  if (results.length < guard.calls.length) return { ...guard, results };
  const history = guard.calls.reduce((before, call) => {
    const result = results.find(({ callId }) => callId === call.id);
    return result ? withStep(before, { call, result }) : before;
  }, guard.history);
  const quietTurns = history.cycles.some(isLoop) ? Math.max(0, guard.quietTurns - 1) : 0;
  return { history, calls: [], results: [], quietTurns };
}

function withStep(history: History, step: Step): History {
  const cycles: Cycle[] = [];
  history.recent.forEach(({ call, result }, index) => {
    if (call.name !== step.call.name || !isDeepStrictEqual(call.input, step.call.input)) return;
    const before = history.cycles.find(({ length }) => length === index + 1);
    cycles.push({
      length: index + 1,
      sameCalls: (before?.sameCalls ?? 0) + 1,
      sameResults: sameButForTimings(result, step.result) ? (before?.sameResults ?? 0) + 1 : 0,
    });
  });
  return { recent: [step, ...history.recent.slice(0, LONGEST_CYCLE - 1)], cycles };
}

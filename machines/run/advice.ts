import type { NewRunEvent } from "../../schemas/events/run.ts";
import { type AdviceKind, requestIn, type RunContext } from "./context.ts";
import { chainSpentCents, turnsLeft } from "./limits.ts";

const WARNING_TURNS = 5;
/** With fewer turns than this, a warning would take up too much of the run. */
const MIN_TURNS_FOR_WARNING = 11;
const WRAP_UP_SHARE = 0.8;

export function advise(kind: AdviceKind, text: string): NewRunEvent {
  return { type: "advice.given", data: { kind, text: `[Stint] ${text}` } };
}

export const cutReplyAdvice = advise(
  "truncated",
  "Your reply was cut at the output limit. Go on from exactly where it stopped, without repeating anything.",
);

/** A goal's segment is told once that its cost cap is near, while it can still leave things in order for the next. */
export function wrapUpAdvice(run: RunContext): NewRunEvent | undefined {
  const { wake, depth, settings } = requestIn(run);
  if (!wake.goalId || depth > 0 || run.advised.includes("wrapUp")) return undefined;
  if (chainSpentCents(run) < (settings.max_chain_cost_cents ?? Infinity) * WRAP_UP_SHARE) return undefined;
  return advise(
    "wrapUp",
    "This segment has used most of its budget. Leave the work in a usable state, and end with what is done and what comes next.",
  );
}

/** The advice about turns that is due at this boundary. Each kind is given once. */
export function turnAdvice(run: RunContext): NewRunEvent | undefined {
  const { settings, restartsLeft } = requestIn(run);
  const { turns } = run.spend;
  if (turns >= (settings.soft_turn_budget ?? Infinity) && !run.advised.includes("softBudget")) {
    return advise("softBudget", `You have taken ${turns} turns, as many as this task should need. Wrap up if you can.`);
  }
  const left = turnsLeft(run);
  const isNearTheEnd = left <= WARNING_TURNS && restartsLeft === 0 && settings.max_turns >= MIN_TURNS_FOR_WARNING;
  if (isNearTheEnd && !run.advised.includes("turnWarning")) {
    return advise(
      "turnWarning",
      `You have ${left} turns left. Finish what matters most, and leave the work in a usable state.`,
    );
  }
  return undefined;
}

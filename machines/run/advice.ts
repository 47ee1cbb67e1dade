import type { NewRunEvent } from "../../schemas/events/run.ts";
import { type AdviceKind, requestIn, type RunContext } from "./context.ts";
import { turnsLeft } from "./limits.ts";

const WARNING_TURNS = 5;
/** With fewer turns than this, a warning would take up too much of the run. */
const MIN_TURNS_FOR_WARNING = 11;

export function advise(kind: AdviceKind, text: string): NewRunEvent {
  return { type: "advice.given", data: { kind, text: `[Stint] ${text}` } };
}

export const cutReplyAdvice = advise(
  "truncated",
  "Your reply was cut at the output limit. Go on from exactly where it stopped, without repeating anything.",
);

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

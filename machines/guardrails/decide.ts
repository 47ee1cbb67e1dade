import type { EffectClass, GuardrailDecision, Verdict } from "../../schemas/guardrails.ts";
import { type Facts, type GuardedCall, partsOf } from "./parts.ts";
import { ruleOn, type Ruling, type Scopes, strictness } from "./rules.ts";
import { ANY, NAME } from "./words.ts";

const MAX_PART_CHARS = 300;

const OUTCOMES: Record<Verdict, string> = { allow: "is allowed", prompt: "needs approval", deny: "is denied" };

const ADVICE: Partial<Record<EffectClass, string>> = {
  writeOutsideRoot: " Write inside the working folder, or in $TMPDIR.",
  unreadable: " Check its syntax, and spell out the programs and paths that it uses.",
};

/**
 * Whether a tool call may run, and by which rule. The strictest part of a call decides. It reads a shell line, not
 * the programs and scripts that the line starts: those are for the sandbox to confine.
 */
export function decide(call: GuardedCall, scopes: Scopes, facts: Facts): GuardrailDecision {
  const parts = partsOf(call, facts);
  const effects = [...new Set(parts.map(({ effect }) => effect))];
  let deciding: Ruling | undefined;
  for (const part of parts) {
    const ruling = ruleOn(part, scopes);
    if (!deciding || weight(ruling) > weight(deciding)) deciding = ruling;
  }
  if (!deciding) return { verdict: "allow", reason: `No rule concerns this call of ${call.name}.`, effects };

  const { verdict, ...cause } = { ...deciding, part: shown(deciding.part) };
  const rule = cause.prefix === undefined ? `for ${cause.effect}` : `for "${cause.prefix}"`;
  const advice = verdict === "allow" ? "" : (ADVICE[cause.effect] ?? "");
  const reason = `\`${cause.part}\` ${OUTCOMES[verdict]} by the ${cause.scope} rule ${rule}.${advice}`;
  return { verdict, reason, cause, effects };
}

/** Of equally strict rulings, a rule that somebody wrote explains more than a default. */
const weight = ({ verdict, scope }: Ruling): number => 2 * strictness(verdict) + (scope === "default" ? 0 : 1);

/** On one line, and with no control character that could redraw an approver's terminal. */
function shown(text: string): string {
  const start = text.slice(0, MAX_PART_CHARS).toWellFormed().replaceAll(ANY, "…").replaceAll(NAME, "…");
  return start.replaceAll(/[\s\p{Cc}\p{Cf}]+/gu, " ").trim() + (text.length > MAX_PART_CHARS ? "…" : "");
}

import { EffectClass, type Guardrails, type Verdict } from "../../schemas/guardrails.ts";
import { DEFAULTS, strictness } from "./rules.ts";

/**
 * The rules by which `after` could let through, in one scope, what `before` did not: class names and command
 * prefixes. Empty when it only tightens, whatever the other scopes say. So a new `allow` always counts, since it
 * may override a wider scope's `prompt`, and so does dropping a `prompt`, which may uncover a wider `allow`.
 */
export function loosenedRules(before: Guardrails = {}, after: Guardrails = {}): string[] {
  const [old, next] = [new Map(Object.entries(before.commands ?? {})), new Map(Object.entries(after.commands ?? {}))];
  const prefixes = [...new Set([...old.keys(), ...next.keys()])];
  return [
    ...EffectClass.options.filter((effect) => isLooser(before[effect], after[effect], DEFAULTS[effect])),
    ...prefixes.filter((prefix) => isLooser(old.get(prefix), next.get(prefix))),
  ];
}

/** `after`, with each rule that it loosens put back as it was. `inherited` applies where a scope has no rules. */
export function withoutLoosening(
  before?: Guardrails,
  after?: Guardrails,
  inherited?: Guardrails,
): Guardrails | undefined {
  const { commands: nextCommands, ...next } = after ?? inherited ?? {};
  const loosened = loosenedRules(before, after ?? inherited);
  if (loosened.length === 0) return after;
  const { commands: oldCommands, ...old } = before ?? {};
  const restored = (from: object = {}, to: object = {}): [string, unknown][] => [
    ...Object.entries(to).filter(([rule]) => !loosened.includes(rule)),
    ...Object.entries(from).filter(([rule]) => loosened.includes(rule)),
  ];
  const commands = restored(oldCommands, nextCommands);
  return Object.fromEntries([
    ...restored(old, next),
    ...(commands.length > 0 ? [["commands", Object.fromEntries(commands)]] : []),
  ]) as Guardrails;
}

function isLooser(before: Verdict | undefined, after: Verdict | undefined, byDefault?: Verdict): boolean {
  const strictestOverridden = byDefault === "deny" ? "deny" : "prompt";
  return before !== after && strictness(after ?? "allow") < strictness(before ?? strictestOverridden);
}

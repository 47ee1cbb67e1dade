import {
  type EffectClass,
  type GuardrailDecision,
  type Guardrails,
  GuardrailScope,
  Verdict,
} from "../../schemas/guardrails.ts";
import { coversTool, isMcpTool } from "../mcp-tools.ts";
import type { Part } from "./parts.ts";
import { fallsUnder, startsWith } from "./prefixes.ts";

export type Scopes = { readonly [Scope in GuardrailScope]?: Guardrails | undefined };

export type Ruling = NonNullable<GuardrailDecision["cause"]> & { verdict: Verdict };

export const DEFAULTS: Record<EffectClass, Verdict> = {
  gitPush: "prompt",
  prCreate: "prompt",
  prPublish: "prompt",
  fileDelete: "prompt",
  writeOutsideRoot: "deny",
  unreadable: "prompt",
  gitCommit: "allow",
  networkEgress: "allow",
  packageInstall: "allow",
  processSpawn: "allow",
  mcpCall: "allow",
};

export const strictness = (verdict: Verdict): number => Verdict.options.indexOf(verdict);

/** Allowing a command does not let it write anywhere, nor vouch for what it is given to run. */
const BY_CLASS_ALONE: readonly EffectClass[] = ["writeOutsideRoot", "unreadable"];

/**
 * A deny holds wherever it stands. Otherwise the narrowest scope that has a rule decides, and within a scope the
 * longest command rule, then the rule of the class.
 */
export function ruleOn(piece: Part, scopes: Scopes): Ruling {
  const { text: part, effect, isDisposable } = piece;
  const [matching, doubtful] = [new Array<Ruling>(), new Array<Ruling>()];
  for (const scope of GuardrailScope.options) {
    const commands = BY_CLASS_ALONE.includes(effect) ? [] : Object.entries(scopes[scope]?.commands ?? {});
    for (const [prefix, verdict] of commands.toSorted(longestFirst)) {
      const match = matchOf(piece, prefix, verdict);
      if (match === "yes") matching.push({ part, effect, scope, prefix, verdict });
      if (match === "maybe") doubtful.push({ part, effect, scope, prefix, verdict: "prompt" });
    }
    const verdict = scopes[scope]?.[effect];
    if (verdict) matching.push({ part, effect, scope, verdict });
  }
  const byDefault: Ruling = { part, effect, scope: "default", verdict: isDisposable ? "allow" : DEFAULTS[effect] };
  const ruling = matching.find(({ verdict }) => verdict === "deny") ?? matching[0] ?? byDefault;
  return ruling.verdict === "allow" ? (doubtful[0] ?? ruling) : ruling;
}

function matchOf({ effect, text, words }: Part, prefix: string, verdict: Verdict): "yes" | "maybe" | "no" {
  if (effect === "mcpCall") return coversTool(prefix, text) ? "yes" : "no";
  if (verdict === "allow") return startsWith(words, prefix) ? "yes" : "no";
  return fallsUnder(words, prefix);
}

const lengthOf = (prefix: string): number => prefix.split(isMcpTool(prefix) ? "__" : " ").length;

function longestFirst([one, oneVerdict]: [string, Verdict], [other, otherVerdict]: [string, Verdict]): number {
  return lengthOf(other) - lengthOf(one) || strictness(otherVerdict) - strictness(oneVerdict);
}

import type { GuardrailDecision, Guardrails } from "../../schemas/guardrails.ts";
import type { Mode } from "../../schemas/mode.ts";
import { MODES } from "../modes.ts";
import { decide } from "./decide.ts";
import { type Facts, type GuardedCall, type Part, partsOf } from "./parts.ts";
import { type Scopes, strictness } from "./rules.ts";

export type RunRules = Scopes & {
  mode: Mode;
  /** The rules of each agent that delegated the work. */
  delegators?: readonly (Guardrails | undefined)[];
};

export type Surroundings = Pick<Facts, "root" | "workdir" | "isolated" | "sandbox"> & {
  scratchDir: string;
  /** The space's own home and temporary folder, which only a sandboxed command has. */
  privateFolders: { home: string; temp: string };
  userHome: string | undefined;
};

/** The mode's preset and the rules of delegating agents only ever tighten. */
export function decideForRun(call: GuardedCall, rules: RunRules, surroundings: Surroundings): GuardrailDecision {
  const { space, workspace, mode, delegators = [] } = rules;
  const facts = factsOf(surroundings);
  return [rules.agent, ...delegators]
    .map((own) => decide(call, { space, agent: { ...own, ...MODES[mode].guardrails }, workspace }, facts))
    .reduce((strictest, next) => (strictness(next.verdict) > strictness(strictest.verdict) ? next : strictest));
}

export function partsForRun(call: GuardedCall, surroundings: Surroundings): Part[] {
  return partsOf(call, factsOf(surroundings));
}

function factsOf({ scratchDir, privateFolders: { home, temp }, userHome, ...place }: Surroundings): Facts {
  return place.sandbox === "none"
    ? { ...place, privateFolders: [scratchDir], env: { HOME: userHome } }
    : { ...place, privateFolders: [scratchDir, home, temp], env: { HOME: home, TMPDIR: temp } };
}

import type { EffectClass } from "../../../schemas/guardrails.ts";

/** What a command does, as far as its words tell. Paths are as the command was given them. */
export type Effects = { classes?: EffectClass[]; writes?: readonly string[]; deletes?: readonly string[] };

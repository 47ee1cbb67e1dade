import { z } from "zod";
import { accessSettings } from "./access.ts";
import { adapterSettings } from "./adapter.ts";
import { budgetSettings } from "./budget.ts";
import { contextSettings } from "./context.ts";
import { followUpsSettings } from "./follow-ups.ts";
import { isolationSettings } from "./isolation.ts";
import { limitSettings } from "./limits.ts";
import { ModelName, modelSettings } from "./model.ts";
import { outputSettings } from "./output.ts";
import { teamSettings } from "./team.ts";

/** Every setting of an agent, with its default. A new group of settings is one file and one line here. */
const agentSettings = {
  ...teamSettings,
  ...adapterSettings,
  ...modelSettings,
  ...limitSettings,
  ...contextSettings,
  ...outputSettings,
  ...isolationSettings,
  ...accessSettings,
  ...followUpsSettings,
  ...budgetSettings,
};

/** The settings in effect for one run. The defaults also fill in what an older journal lacks. */
export const RunSettings = z.object({ ...agentSettings, model: ModelName });
export type RunSettings = z.infer<typeof RunSettings>;

type WithoutDefaults<Shape> = {
  [Key in keyof Shape]: Shape[Key] extends z.ZodDefault<infer Inner> ? z.ZodOptional<Inner> : Shape[Key];
};

/** One layer of settings. It fills in no defaults, so that the layer below shows through. */
export function layerOf<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
): z.ZodObject<WithoutDefaults<Shape>, z.core.$strict> {
  const entries = Object.entries(shape).map(([key, setting]) => [
    key,
    setting instanceof z.ZodDefault
      ? z.optional(setting.unwrap()).meta({ description: setting.description, default: setting.def.defaultValue })
      : setting,
  ]);
  return z.strictObject(Object.fromEntries(entries) as WithoutDefaults<Shape>);
}

export const AgentLayer = layerOf(agentSettings);
export type AgentLayer = z.infer<typeof AgentLayer>;

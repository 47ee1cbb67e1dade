import { z } from "zod";
import { SecretName } from "../credentials.ts";
import { Mode } from "../mode.ts";
import { Count, Name } from "../names.ts";
import { CronPattern, TimeZone } from "./cron.ts";

export const MAX_ITEMS = 10_000;

const Text = z.string().min(1).max(100_000);
const Condition = z.union([Text, z.boolean()]);
const Seconds = z
  .number()
  .positive()
  .max(90 * 86_400);

/** Any value of a file or a request. Unlike `z.json()` it is not recursive, so it keeps the JSON Schemas flat. */
export const Value = z.unknown();
export const Values = z.record(Name, Value);
export type Values = z.infer<typeof Values>;

export const Step = z.strictObject({
  prompt: Text.optional().describe("Makes it an agent step: the task."),
  agent: Text.optional().describe("Who gets the prompt. By default the workspace's only agent, or the default one."),
  mode: Mode.optional().describe("The agent's mode. By default chat."),
  shell: Text.optional().describe("Makes it a shell step: a bash command. Values reach it through env."),
  env: z
    .record(SecretName, z.union([z.string(), z.number(), z.boolean()]))
    .optional()
    .describe("Variables for a shell step."),
  approval: Text.optional().describe("Makes it an approval step: what a person is asked."),
  message: Text.optional().describe("Makes it a message step: the text."),
  pipeline: Name.optional().describe("Makes it a sub-pipeline step: the pipeline to run."),
  inputs: Values.optional().describe("The sub-pipeline's inputs."),
  needs: z.array(Name).optional().describe("The steps that must end first."),
  if: Condition.optional().describe("The step is skipped unless this holds."),
  for_each: z
    .union([Text, z.array(Value).max(MAX_ITEMS)])
    .optional()
    .describe("A list, or an expression that gives one. The step is done once for each item."),
  max_parallel: z.int().min(1).max(100).optional().describe("Items at work at once. By default 4."),
  retries: Count.max(20).optional().describe("More attempts after a failure. By default none."),
  retry_delay_seconds: z.number().min(0).max(86_400).optional().describe("Before each retry. By default 1."),
  timeout_seconds: Seconds.optional().describe("One attempt. By default an hour for a shell step, else no limit."),
  continue_on_failure: z.boolean().optional().describe("A failure counts as success for later steps and the run."),
  output_schema: z.record(z.string(), Value).optional().describe("A JSON Schema that the step's output must fit."),
});
export type Step = z.infer<typeof Step>;

export const Trigger = z.strictObject({
  cron: CronPattern.optional().describe("Starts a run on this schedule."),
  timezone: TimeZone.optional().describe("The schedule's. By default UTC."),
  event: z.string().max(100).optional().describe("Starts a run for each public event of this type."),
  webhook: z
    .strictObject({ secret: SecretName.describe("The stored secret that requests are signed with.") })
    .optional()
    .describe("Starts a run for each signed request."),
  if: Condition.optional().describe("A filter on the event or the request."),
});
export type Trigger = z.infer<typeof Trigger>;

export const Pipeline = z.strictObject({
  description: z.string().max(500).optional(),
  on: z.array(Trigger).max(50).optional().describe("What starts it, besides stint pipeline run."),
  inputs: z
    .record(Name, z.strictObject({ description: z.string().max(500).optional(), default: Value.optional() }))
    .optional()
    .describe("What a caller gives. One with no default is required."),
  steps: z.record(Name, Step).describe("Steps by name. Those that do not need each other run at once."),
  output: Values.optional().describe("What the run gives back, by name."),
  timeout_seconds: Seconds.optional().describe("The whole run. By default no limit."),
});
export type Pipeline = z.infer<typeof Pipeline>;

export const Pipelines = z.record(Name, Pipeline);
export type Pipelines = z.infer<typeof Pipelines>;

/** Settings of a workspace. */
export const workspacePipelinesSettings = {
  pipelines: Pipelines.optional().describe("Pipelines by name."),
};

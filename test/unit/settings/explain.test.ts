import { expect, test } from "vitest";
import { z } from "zod";
import { checkInput } from "../../../schemas/explain.ts";

const Trigger = z.union([
  z.literal("manual"),
  z.strictObject({ cron: z.string() }),
  z.strictObject({ event: z.string() }),
]);
const Pipeline = z.strictObject({ on: z.array(Trigger).min(1) });

test.each([
  [[{ event: 1 }], ["on", 0, "event"], "on.0.event: Give text, not 1."],
  [[{ cron: "*", zone: "UTC" }], ["on", 0, "zone"], 'Unknown setting "zone". Remove it, or use one of: cron.'],
  [[7], ["on", 0], "on.0: Give one of the forms that the reference lists, not 7."],
  [[], ["on"], "on: Give at least 1 item."],
])("the list %j is explained by the form that comes closest", (on, path, message) => {
  expect(checkInput(Pipeline, { on })).toEqual({ problem: { path, message } });
});

test("a message never quotes what a list or object holds", () => {
  expect(JSON.stringify(checkInput(z.string(), { key: "made-up-key" }))).not.toContain("made-up-key");
});

import { z } from "zod";
import { Name } from "./names.ts";

export const Mode = z.enum(["chat", "plan", "review", "orchestrate"]);
export type Mode = z.infer<typeof Mode>;

/** A deliverable is published whole, so it has to fit in one message. */
const MAX_DELIVERABLE_BYTES = 200_000;

const Text = z.string().min(1);
const needs = z.array(Name).default([]).describe("The ids of those that must be done first.");

export const Plan = z.object({
  goal: Text,
  steps: z
    .array(
      z.object({ id: Name, task: Text.describe("What to do, complete in itself."), needs, agent: Name.optional() }),
    )
    .min(1)
    .max(100),
});
export type Plan = z.infer<typeof Plan>;

export const Review = z.object({
  verdict: z.enum(["approve", "request_changes", "comment"]),
  summary: Text,
  findings: z
    .array(
      z.object({
        severity: z.enum(["blocker", "major", "minor"]).default("major"),
        text: Text,
        path: z.string().optional(),
        line: z.int().positive().optional(),
      }),
    )
    .default([]),
});

export const Orchestration = z.object({
  goal: Text,
  tickets: z
    .array(z.object({ id: Name, title: Text, description: Text, agent: Name, needs }))
    .min(1)
    .max(100),
});
export type Orchestration = z.infer<typeof Orchestration>;

export const Deliverable = z.discriminatedUnion("kind", [
  Plan.extend({ kind: z.literal("plan") }),
  Review.extend({ kind: z.literal("review") }),
  Orchestration.extend({ kind: z.literal("orchestration") }),
]);
export type Deliverable = z.infer<typeof Deliverable>;

export function isTooLarge(deliverable: Deliverable): boolean {
  return new TextEncoder().encode(JSON.stringify(deliverable)).length > MAX_DELIVERABLE_BYTES;
}

import { z } from "zod";
import { BaseUrl, Provider, SecretName } from "../credentials.ts";

export const Adapter = z.enum(["harness", "claude-code", "acp"]);
export type Adapter = z.infer<typeof Adapter>;

const Word = z.string().regex(/^[^\0]*\S[^\0]*$/, "Write a program or an argument, not a blank");

export const adapterSettings = {
  adapter: Adapter.default("harness").describe("What does the work: Stint's own harness, Claude Code or an ACP agent."),
  command: z
    .union([Word, z.array(Word).min(1)], "Write a program with its arguments, such as opencode acp")
    .optional()
    .describe("The adapter's program and its arguments: one line, split at spaces, or a list. claude-code has claude."),
  model_access: z
    .partialRecord(Provider, z.strictObject({ secret: SecretName.optional(), base_url: BaseUrl.optional() }))
    .optional()
    .describe(
      "By provider, the stored secret that holds this agent's key, and its endpoint. It beats every other source.",
    ),
};

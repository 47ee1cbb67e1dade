import { z } from "zod";

/** From the loosest to the strictest. */
export const Verdict = z.enum(["allow", "prompt", "deny"]);
export type Verdict = z.infer<typeof Verdict>;

const rule = (description: string): z.ZodOptional<typeof Verdict> => Verdict.optional().describe(description);

const ClassRules = z.strictObject({
  gitPush: rule("Pushing to a remote. Prompts by default."),
  prCreate: rule("Opening a pull request. Prompts by default."),
  prPublish: rule("Merging, reviewing or otherwise changing a pull request. Prompts by default."),
  fileDelete: rule("Deleting files. Allowed in an isolated copy by default, and prompts elsewhere."),
  writeOutsideRoot: rule("Changing a file outside the root. Denied by default; the sandbox applies regardless."),
  unreadable: rule("A command whose effect cannot be told from its text. Prompts by default."),
  gitCommit: rule("Making a commit."),
  networkEgress: rule("Running a program that is known to use the network."),
  packageInstall: rule("Installing packages."),
  processSpawn: rule("Running any command."),
  mcpCall: rule("Calling a tool of an MCP server."),
});

export const EffectClass = ClassRules.keyof();
export type EffectClass = z.infer<typeof EffectClass>;

const CommandPrefix = z.string().regex(/^[^\s*]+( [^\s*]+)*$/, "Write the first words of a command, with no wildcard");

/** The rules of one scope. */
export const Guardrails = ClassRules.extend({
  commands: z
    .record(CommandPrefix, Verdict)
    .optional()
    .describe(
      "Rules by a command's first words, as in npm publish, or by an MCP server's or tool's name, as in mcp__tracker.",
    ),
});
export type Guardrails = z.infer<typeof Guardrails>;

/** From the narrowest to the widest. */
export const GuardrailScope = z.enum(["space", "agent", "workspace"]);
export type GuardrailScope = z.infer<typeof GuardrailScope>;

export const GuardrailDecision = z.object({
  verdict: Verdict,
  reason: z.string().describe("One line for the model and the approver."),
  cause: z
    .object({
      part: z.string().describe("The command, redirection or path that decided."),
      effect: EffectClass,
      scope: z.enum([...GuardrailScope.options, "default"]),
      prefix: z.string().optional().describe("The command rule that decided, where it was not the rule of the class."),
    })
    .optional()
    .describe("Absent for a call that has no effect to guard."),
  effects: z.array(EffectClass),
});
export type GuardrailDecision = z.infer<typeof GuardrailDecision>;

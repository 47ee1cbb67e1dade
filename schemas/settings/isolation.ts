import { z } from "zod";
import { Guardrails } from "../guardrails.ts";
import { RepositoryName, WorktreeBackend } from "../worktree.ts";

/** Settings of an agent. */
export const isolationSettings = {
  sandbox: z.enum(["auto", "off"]).default("auto").describe("auto uses the sandbox that the host has."),
  sandbox_readable: z
    .array(z.string().regex(/^~?\//, "Write an absolute path, or one that starts with ~/"))
    .default([])
    .describe("More paths that commands may read, such as a toolchain in an unusual place in the home folder."),
  network: z
    .enum(["on", "off"])
    .default("on")
    .describe("off cuts commands off the network, and leaves out MCP servers with a url. It needs a sandbox."),
  guardrails: Guardrails.optional().describe("The agent's own rules."),
};

export const WorktreeSettings = z.strictObject({
  backend: z
    .enum(["auto", ...WorktreeBackend.options])
    .optional()
    .describe("How files are copied. auto, the default, takes reflink where the file system has it."),
  include: z.array(z.string().min(1)).optional().describe("Ignored files that come along, written as in .gitignore."),
  setup: z.string().min(1).optional().describe("A command that is run once in a new root."),
});
export type WorktreeSettings = z.infer<typeof WorktreeSettings>;

/** Settings of a workspace. */
export const workspaceIsolationSettings = {
  repositories: z.record(RepositoryName, z.string().min(1)).optional().describe("Paths or URLs, by name."),
  worktrees: WorktreeSettings.optional().describe("How a space gets its copies of the repositories."),
  guardrails: Guardrails.optional().describe("Rules for every agent. A deny here holds whatever an agent's own say."),
  git_email_domain: z.hostname().optional().describe("The domain of agents' git addresses: agents.stint.local."),
};

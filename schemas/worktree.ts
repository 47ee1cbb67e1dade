import { z } from "zod";
import { Count } from "./names.ts";

/** Becomes a folder in the root. */
export const RepositoryName = z.string().regex(/^\w[\w.-]{0,99}$/, "Use letters, digits, ., - and _");

export const RepositorySource = z.object({
  source: z.string().min(1).describe("An absolute path in a checkout, or a URL."),
  name: RepositoryName.optional().describe("Taken from the source when not set."),
  at: z
    .union([z.enum(["workingTree", "defaultBranch"]), z.object({ pullRequest: z.int().positive() })])
    .describe("What to start from. workingTree is a checkout as it stands, with its uncommitted changes."),
});
export type RepositorySource = z.infer<typeof RepositorySource>;

export const WorktreeBackend = z.enum(["reflink", "clone"]);
export type WorktreeBackend = z.infer<typeof WorktreeBackend>;

export const CopiedRepository = z.object({
  name: RepositoryName,
  source: z.string().describe("The top of the checkout, or the URL without its credentials."),
  origin: z.string().optional().describe("That URL, or the checkout's origin remote when it was copied."),
  path: z.string().describe("Where the copy is."),
  commit: z.string().optional().describe("Absent in a repository with no commit."),
  branch: z.string().optional().describe("Absent on a detached HEAD."),
  leftOut: z.array(z.string()).describe("The first of the ignored files and folders that did not come along."),
  leftOutCount: Count,
});
export type CopiedRepository = z.infer<typeof CopiedRepository>;

/** A space's own copies of its repositories. */
export const Worktree = z.object({
  root: z.string().describe("The copy itself for one repository, else the folder that holds the copies."),
  workdir: z.string().describe("Where the agent starts: the root, or the subfolder that the source named."),
  backend: WorktreeBackend,
  repositories: z.array(CopiedRepository),
  setupDone: z.boolean(),
});
export type Worktree = z.infer<typeof Worktree>;

export const FileChange = z.object({
  path: z.string().describe("Relative to the root."),
  status: z.enum(["added", "modified", "deleted"]),
});
export type FileChange = z.infer<typeof FileChange>;

const ObjectId = z.string().regex(/^[0-9a-f]{40,64}$/);

/** A worktree at one moment: for each of its stores, the files and where the agent's git stood. */
export const Checkpoint = z.record(
  z.string(),
  z.object({ tree: ObjectId, commit: ObjectId.optional(), branch: z.string().optional() }),
);
export type Checkpoint = z.infer<typeof Checkpoint>;

const IdentityPart = z.string().regex(/^[^<>\p{Cc}]+$/u, "Write it on one line, without < or >");

export const GitIdentity = z.strictObject({ name: IdentityPart, email: IdentityPart });
export type GitIdentity = z.infer<typeof GitIdentity>;

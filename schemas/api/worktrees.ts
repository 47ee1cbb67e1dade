import { z } from "zod";
import { Id } from "../names.ts";
import { FileChange, RepositoryName } from "../worktree.ts";
import type { Route } from "./route.ts";

const params = z.object({ spaceId: Id });

export const worktreeRoutes = {
  "GET /v1/spaces/{spaceId}/diff": {
    summary: "Compare a space's copy with the snapshot that it started from.",
    params,
    response: z.object({
      files: z.array(FileChange),
      patch: z.string().describe("What git apply takes."),
      encoding: z.enum(["utf8", "base64"]).describe("Of the patch. base64 only when it is not UTF-8."),
    }),
  },
  "POST /v1/spaces/{spaceId}/apply": {
    summary: "Merge a space's work into the source checkouts, whole or not at all, or make a branch of it there.",
    params,
    body: z.strictObject({
      branch: z
        .string()
        .max(250)
        .regex(/^\P{Cc}+$/u, "Give a branch's name")
        .optional(),
      into: z
        .record(RepositoryName, z.string().startsWith("/", "Give an absolute path on the server"))
        .optional()
        .describe("Other checkouts to take the work, by repository. One that was copied from a URL needs this."),
    }),
    response: z.object({
      files: z.array(FileChange).describe("What has changed in the checkouts."),
      branches: z.array(z.object({ checkout: z.string(), commit: z.string() })),
      leftBehind: z.array(z.string()).describe("Files beside the repositories, which have no checkout to go to."),
      isBusy: z.boolean().describe("An agent is still at work in the space."),
    }),
  },
  "DELETE /v1/spaces/{spaceId}": {
    summary: "Reclaim a space's copy and private folders. Its history stays.",
    params,
    query: z.object({ force: z.stringbool().default(false).describe("Even with work that has not been applied.") }),
    response: params,
  },
} satisfies Record<string, Route>;

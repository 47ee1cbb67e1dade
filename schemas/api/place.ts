import { z } from "zod";
import { RepositoryName } from "../worktree.ts";

/** What a caller may say about where a new space works. */
export const PlaceWish = z.object({
  folder: z.string().optional().describe("Where the caller is, on the server. Its repository is copied by default."),
  inPlace: z.boolean().optional().describe("Work in the folder itself, and not in a copy."),
  repositories: z.array(RepositoryName).min(1).optional().describe("Only these of the workspace's repositories."),
  pullRequest: z.strictObject({ repository: RepositoryName.optional(), number: z.int().positive() }).optional(),
});
export type PlaceWish = z.infer<typeof PlaceWish>;

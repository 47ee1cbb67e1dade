import { z } from "zod";
import { Id, Name } from "../names.ts";

/** The query of a list of a workspace's things, newest first. */
export const WorkspacePage = z.object({
  workspace: Name,
  limit: z.coerce.number().int().min(1).max(200).default(50),
  before: Id.optional().describe("The last id of the page before."),
});

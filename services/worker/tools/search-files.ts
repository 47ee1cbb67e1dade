import { z } from "zod";
import { contentQuery, patternOptions, ripgrep } from "./ripgrep.ts";
import { defineTool } from "./tool.ts";

export const searchFiles = defineTool({
  name: "search_files",
  description: "List the files whose contents match a pattern. Skips what git ignores.",
  input: z.strictObject(contentQuery),
  readOnly: true,
  run: (query, context) => ripgrep(["--files-with-matches", ...patternOptions(query)], query, context),
});

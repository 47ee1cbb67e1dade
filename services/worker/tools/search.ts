import { z } from "zod";
import { contentQuery, patternOptions, ripgrep } from "./ripgrep.ts";
import { defineTool } from "./tool.ts";

export const search = defineTool({
  name: "search",
  description: "Search the contents of files, and get each matching line as path:line:text. Skips what git ignores.",
  input: z.strictObject({
    ...contentQuery,
    context_lines: z.int().min(0).max(100).optional().describe("Lines to show before and after each match."),
  }),
  readOnly: true,
  run(query, context) {
    const format = ["--with-filename", "--line-number", "--no-heading", `--context=${query.context_lines ?? 0}`];
    return ripgrep([...format, ...patternOptions(query)], query, context);
  },
});

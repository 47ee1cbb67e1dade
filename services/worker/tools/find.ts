import { z } from "zod";
import { WhereInput, ripgrep } from "./ripgrep.ts";
import { defineTool } from "./tool.ts";

export const find = defineTool({
  name: "find",
  description: "List files by name. Skips what git ignores.",
  input: z.strictObject({
    pattern: z.string().min(1).describe("A glob, such as src/**/*.ts. One with no slash matches at any depth."),
    path: WhereInput,
  }),
  readOnly: true,
  run: ({ pattern, path }, context) => ripgrep(["--files"], { path, glob: pattern }, context),
});

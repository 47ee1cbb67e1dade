import { z } from "zod";
import { changeFiles } from "./files/change-files.ts";
import { PathInput } from "./files/path-input.ts";
import { resolveInside } from "./files/resolve-inside.ts";
import { defineTool } from "./tool.ts";

export const write = defineTool({
  name: "write",
  description: "Create a file, with any missing folders, or replace all of its content.",
  input: z.strictObject({ path: PathInput, content: z.string() }),
  readOnly: false,
  async run({ path, content }, context) {
    const bytes = Buffer.from(content);
    await changeFiles([{ realPath: await resolveInside(path, context), name: path, content: bytes }]);
    return `Wrote ${bytes.length} bytes to ${path}.`;
  },
});

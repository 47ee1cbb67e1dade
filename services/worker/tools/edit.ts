import { z } from "zod";
import { toBytes } from "../../../infra/files/byte-string.ts";
import { StintError } from "../../../schemas/errors.ts";
import { changeFiles } from "./files/change-files.ts";
import { readByteString, refuseMixedEncoding, toBuffer } from "./files/file-text.ts";
import { PathInput } from "./files/path-input.ts";
import { findText, replaceText } from "./files/replace-text.ts";
import { resolveInside } from "./files/resolve-inside.ts";
import { defineTool } from "./tool.ts";

const MAX_MATCHES = 100_000;

export const edit = defineTool({
  name: "edit",
  description: "Replace a piece of text in a file. It must match exactly, apart from line endings, which are kept.",
  input: z.strictObject({
    path: PathInput,
    old_string: z.string().min(1).describe("Must occur exactly once, unless replace_all is set."),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  readOnly: false,
  async run({ path, old_string, new_string, replace_all }, context) {
    const refuse = (code: string, why: string): StintError =>
      new StintError("invalid", code, `${path} is unchanged: ${why}`);
    const realPath = await resolveInside(path, context);
    const before = await readByteString(realPath, path);
    refuseMixedEncoding(before, old_string + new_string, path);

    const oldText = toBytes(old_string);
    const starts = findText(before, oldText, MAX_MATCHES + 1);
    if (starts.length === 0) {
      throw refuse("no_match", "old_string is not in it. Read the file, and copy the text with its white space.");
    }
    if (starts.length > MAX_MATCHES) {
      throw refuse("many_matches", `old_string occurs more than ${MAX_MATCHES} times. Use a command such as sed.`);
    }
    if (starts.length > 1 && !replace_all) {
      throw refuse(
        "many_matches",
        `old_string occurs ${starts.length} times. Add the lines around it, or set replace_all.`,
      );
    }

    const { content, replaced } = replaceText(before, starts, oldText, toBytes(new_string));
    if (content === before) throw refuse("no_change", "new_string is the same as old_string, apart from line endings.");
    await changeFiles([{ realPath, name: path, content: toBuffer(content) }]);
    return `Replaced ${replaced} ${replaced === 1 ? "occurrence" : "occurrences"} in ${path}.`;
  },
});

import { lstat } from "node:fs/promises";
import { z } from "zod";
import { orMissing, startingAt } from "../../../infra/files/paths.ts";
import { messageOf } from "../../../schemas/errors.ts";
import { type FileChange, changeFiles } from "./files/change-files.ts";
import { BOM, readByteString, refuseMixedEncoding, toBuffer } from "./files/file-text.ts";
import { notFound } from "./files/regular-file.ts";
import { resolveInside } from "./files/resolve-inside.ts";
import { applyHunks } from "./patch/apply-hunks.ts";
import { isEnvelopeStart, parseEnvelope } from "./patch/parse-envelope.ts";
import { parseUnified } from "./patch/parse-unified.ts";
import { type FilePatch, patchError } from "./patch/patch.ts";
import { type ToolContext, defineTool } from "./tool.ts";

/** The changes so far, by real path. A later part of the patch sees them. */
type Plan = Map<string, FileChange>;

export const applyPatch = defineTool({
  name: "apply_patch",
  description: `Add, change, move and delete files, all together or not at all. Takes a unified diff, or this format:
*** Begin Patch
*** Add File: new.txt
+each line
*** Update File: old.py
*** Move to: renamed.py
@@ def a_line_above_the_change():
 context
-removed
+added
*** Delete File: gone.txt
*** End Patch
"Move to" and the text after @@ are optional.`,
  input: z.strictObject({ patch: z.string().min(1) }),
  readOnly: false,
  async run({ patch }, context) {
    try {
      const plan: Plan = new Map();
      const summary: string[] = [];
      for (const file of parse(patch)) summary.push(await planFile(file, plan, context));
      context.signal.throwIfAborted();
      await changeFiles([...plan.values()]);
      return summary.join("\n");
    } catch (error) {
      throw patchError(`No file was changed. ${messageOf(error)}`);
    }
  },
});

/** What a patch would change, for the guardrails. One that cannot be read changes nothing. */
export function filesIn(patch: unknown): { path: string; deleted?: boolean }[] {
  try {
    return parse(String(patch)).flatMap(({ action, path, moveTo }) => [
      { path, deleted: action === "delete" },
      ...(moveTo ? [{ path: moveTo }] : []),
    ]);
  } catch {
    return [];
  }
}

function parse(patch: string): FilePatch[] {
  const lines = patch.trimStart().split(/\r?\n/);
  const files = lines.some(isEnvelopeStart) ? parseEnvelope(lines) : parseUnified(lines);
  if (files.length === 0)
    throw patchError("The patch names no file. Send a unified diff, or start with *** Begin Patch.");
  return files;
}

async function planFile(file: FilePatch, plan: Plan, context: ToolContext): Promise<string> {
  const { action, path, moveTo = path, hunks, executable } = file;
  if (action === "add") {
    const mode = executable ? 0o755 : undefined;
    await planNewFile({ name: path, content: toBuffer(applyHunks("", hunks, path)), mode }, plan, context);
    return `Added ${path}`;
  }

  const realPath = await resolveInside(path, context);
  const planned = plan.get(realPath);
  if (planned && !planned.content) throw notFound(path);
  const stats = await orMissing(lstat(realPath));
  if (!planned && !stats) throw notFound(path);
  if (action === "delete" || moveTo !== path) {
    // The real path is the link's target, which must not go in its place.
    const entry = await orMissing(lstat(startingAt(context.workdir, path)));
    if (entry?.isSymbolicLink()) throw patchError(`${path} is a symlink. Delete or move it with a command.`);
    plan.set(realPath, { realPath, name: path, content: undefined });
  }
  if (action === "delete" && hunks.length === 0) return `Deleted ${path}`;

  const before = planned?.content?.toString("latin1") ?? (await readByteString(realPath, path));
  const modelText = hunks.flatMap((hunk) => hunk.lines.map((line) => line.text)).join("");
  if (hunks.length > 0) refuseMixedEncoding(before, modelText, path);
  const after = applyHunks(before, hunks, path);
  if (action === "delete") {
    if (after !== "" && after !== BOM)
      throw patchError(`${path} has lines that the patch does not remove. Read it first.`);
    return `Deleted ${path}`;
  }

  const change = {
    name: moveTo,
    content: toBuffer(after),
    mode: withExecutable(planned?.mode ?? stats?.mode, executable),
  };
  if (moveTo !== path) {
    await planNewFile(change, plan, context);
    return `Moved ${path} to ${moveTo}`;
  }
  if (after === before && executable === undefined)
    throw patchError(`The patch changes nothing in ${path}. Add - or + lines.`);
  plan.set(realPath, { ...change, realPath });
  return `Updated ${path}`;
}

async function planNewFile(change: Omit<FileChange, "realPath">, plan: Plan, context: ToolContext): Promise<void> {
  const realPath = await resolveInside(change.name, context);
  const exists = plan.has(realPath) ? plan.get(realPath)?.content : await orMissing(lstat(realPath));
  if (exists) throw patchError(`${change.name} exists already. Update it, or delete it earlier in the patch.`);
  plan.set(realPath, { ...change, realPath });
}

/** As in git, whoever may read an executable file may run it. */
function withExecutable(mode: number | undefined, executable: boolean | undefined): number | undefined {
  if (mode === undefined || executable === undefined) return mode;
  return executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
}

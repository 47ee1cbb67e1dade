import { stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { z } from "zod";
import { isWithin, orMissing } from "../../../infra/files/paths.ts";
import { PathInput } from "./files/path-input.ts";
import { notFound, refuseUnlessRegular } from "./files/regular-file.ts";
import { resolveInside } from "./files/resolve-inside.ts";
import { runCommand } from "./run-command.ts";
import type { ToolContext, ToolReply } from "./tool.ts";

const NO_MATCH_EXIT_CODE = 1;

/** Sorted, so that the same search gives the same result. Symlinks are not followed, which keeps it inside the root. */
const COMMON_OPTIONS = ["--no-config", "--hidden", "--no-follow", "--sort=path", "--color=never"];

export const WhereInput = PathInput.optional().describe("A folder or file to look in. By default the working folder.");

export const contentQuery = {
  pattern: z.string().min(1).describe("A regular expression, in ripgrep's syntax."),
  path: WhereInput,
  glob: z.string().optional().describe("Only files whose names match, such as *.ts or src/**/*.{js,css}."),
  ignore_case: z.boolean().optional(),
  literal: z.boolean().optional().describe("Take the pattern as plain text."),
};

export function patternOptions({ pattern, ignore_case, literal }: z.infer<z.ZodObject<typeof contentQuery>>): string[] {
  // (?R) lets $ match before CRLF. The option --crlf would also end each printed name with one.
  const matching = literal ? ["--fixed-strings", "--regexp", pattern] : ["--regexp", `(?R)${pattern}`];
  return ignore_case ? ["--ignore-case", ...matching] : matching;
}

interface Where {
  path?: string | undefined;
  glob?: string | undefined;
}

/** Runs ripgrep as one of the run's processes. What the model wrote is only ever the value of an option, or a path. */
export async function ripgrep(options: readonly string[], where: Where, context: ToolContext): Promise<ToolReply> {
  const { path = ".", glob } = withoutMatchAll(where);
  const [cwd, real] = await Promise.all([resolveInside(".", context), resolveInside(path, context)]);
  const stats = await orMissing(stat(real));
  if (!stats) throw notFound(path);
  if (!stats.isDirectory()) refuseUnlessRegular(stats, path);

  const target = isWithin(real, cwd) ? `./${relative(cwd, real)}` : real;
  // A file that is asked for by name is searched even if it has a NUL, as saved output may.
  const filters = stats.isFile() ? ["--text"] : [...globOptions(glob, target), "--glob=!.git"];
  const command = { file: rgPath, args: [...COMMON_OPTIONS, ...filters, ...options, "--", target], cwd, env: {} };
  const { exitCode, ...reply } = await runCommand(
    command,
    { timeoutSeconds: context.settings.timeout_seconds },
    context,
  );
  return exitCode === NO_MATCH_EXIT_CODE ? { output: "No matches." } : reply;
}

/** A glob overrides .gitignore, so `src/**` would bring in node_modules. The folder alone says the same without that. */
function withoutMatchAll({ path, glob }: Where): Where {
  const [matchesAll, folder] = /^(?:([^*?[{!\\]+)\/)?\*\*(?:\/\*)?$/.exec(glob ?? "") ?? [];
  if (!glob || glob === "*" || (matchesAll && folder === undefined)) return { path };
  return matchesAll && (path ?? ".") === "." ? { path: folder } : { path, glob };
}

function globOptions(glob: string | undefined, folder: string): string[] {
  if (glob === undefined) return [];
  const negation = glob.startsWith("!") ? "!" : "";
  const plain = glob.slice(negation.length).replace(/^\.\//, "");
  // ripgrep starts a glob with a slash at the working folder. Models mean that, or the folder that they gave.
  const isAnchored = plain.includes("/") && !plain.startsWith("**/");
  const inFolder = join("**", folder.replace(/[\\*?[\]{}]/g, "\\$&"), plain);
  return (isAnchored && folder !== "./" ? [plain, inFolder] : [plain]).flatMap((each) => ["--glob", negation + each]);
}

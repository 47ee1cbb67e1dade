import type { EffectClass } from "../../../schemas/guardrails.ts";
import { isKnown, readArguments, setOf } from "../words.ts";
import type { Effects } from "./effects.ts";

const PUSHES = setOf("push send-pack http-push");
const PUSHES_WITH_A_VERB = setOf("subtree lfs svn p4");
const COMMITS = setOf("commit commit-tree merge rebase cherry-pick revert am pull");
const FETCHES = setOf("clone fetch pull ls-remote");
const CHANGES_FILES = setOf("add apply checkout switch restore reset mv rm clean fetch gc");

type GitCall = { subcommand: string; rest: string[]; folder: string; settings: string[] };

/** Sees past the options in front, as in `git -C app push`. */
export function readGitCall(args: readonly string[]): GitCall {
  const valued = "-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix";
  const { operands, values } = readArguments(args, valued, { leading: true });
  const [subcommand = "", ...rest] = operands;
  const folder = [...values("-C"), ...values("--work-tree")].reduce(under, ".");
  return { subcommand: subcommand.trim(), rest, folder, settings: values("-c --config-env") };
}

const under = (folder: string, path: string): string =>
  path.startsWith("/") || folder === "." ? path : `${folder}/${path}`;

export function gitEffects(args: readonly string[]): Effects {
  const { subcommand, rest, folder, settings } = readGitCall(args);
  const { operands, has } = readArguments(rest, "-b -c -o -j --branch --depth --origin --config --filter --reference");
  const isPush =
    PUSHES.has(subcommand) ||
    (PUSHES_WITH_A_VERB.has(subcommand) && operands.some((word) => ["push", "dcommit", "submit"].includes(word)));
  // An alias, or git's guess at a misspelling, lets any word stand for any command.
  const defined = subcommand === "config" && operands.length > 1 ? operands : [];
  const isUnreadable =
    !isKnown(subcommand) || [...settings, ...defined].some((setting) => /^(alias\.|help\.autocorrect)/i.test(setting));

  const classes: EffectClass[] = [];
  if (isPush) classes.push("gitPush");
  if (isPush || FETCHES.has(subcommand)) classes.push("networkEgress");
  if (COMMITS.has(subcommand)) classes.push("gitCommit");
  if (isUnreadable) classes.push("unreadable");

  const deletes =
    (subcommand === "rm" && !has("--cached -n --dry-run")) ||
    (subcommand === "clean" && !has("-n --dry-run")) ||
    (subcommand === "reset" && has("--hard"));
  const written = writtenBy(subcommand, operands);
  return { classes, writes: written === undefined ? [] : [under(folder, written)], deletes: deletes ? [folder] : [] };
}

function writtenBy(subcommand: string, [first, second]: string[]): string | undefined {
  if (subcommand === "init") return first ?? ".";
  if (subcommand === "clone" || (subcommand === "worktree" && first === "add")) return second ?? ".";
  return COMMITS.has(subcommand) || CHANGES_FILES.has(subcommand) ? "." : undefined;
}

import type { Bytes } from "../files/byte-string.ts";
import { git, splitRecords, usersGit } from "../git/run.ts";
import { coveredBy, parentsOf, withoutSlash } from "./paths.ts";

export type Ignored = { included: Bytes[]; leftOut: Bytes[] };

/**
 * Sorts a checkout's ignored files and folders by the `include` patterns. Only a pattern that spells out a folder
 * reaches inside an ignored one, so `dist` does not bring a part of every package in node_modules.
 */
export async function sortIgnored(top: string, include: readonly string[]): Promise<Ignored> {
  const spelledOut = include.filter((pattern) => pattern.startsWith("!") || /^(?!\*\*\/).*\/./.test(pattern));
  const [ignored, matched, reachedInto] = await Promise.all([
    untrackedMatching(top, ["--exclude-standard"]),
    untrackedMatching(top, include.map(asOption)),
    untrackedMatching(top, spelledOut.map(asOption)),
  ]);
  const [isIgnored, isMatched] = [coveredBy(ignored), coveredBy(matched)];
  return {
    included: [...new Set([...ignored.filter(isMatched), ...reachedInto.filter(isIgnored)])],
    leftOut: ignored.filter((path) => !isMatched(path)),
  };
}

const asOption = (pattern: string): string => `--exclude=${pattern.replace(/^\.\//, "/")}`;

async function untrackedMatching(top: string, rules: string[]): Promise<Bytes[]> {
  if (rules.length === 0) return [];
  const args = ["ls-files", "-z", "--others", "--ignored", "--directory", ...rules];
  const paths = splitRecords(await git(usersGit(top), args)).map(withoutSlash);
  // Git also lists a folder that does not match itself, when all that is in it does.
  const parents = new Set(paths.flatMap(parentsOf));
  return paths.filter((path) => !parents.has(path));
}

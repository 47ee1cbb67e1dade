import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { type Bytes, toText } from "../files/byte-string.ts";
import type { Checkout } from "../git/checkout.ts";
import { git, splitRecords, usersGit } from "../git/run.ts";
import { withoutCredentials } from "../git/urls.ts";

type Setting = readonly [key: string, value: string];

/** What of the user's git settings a copy gets, as the text of configuration files. */
export type CarriedSettings = {
  /** How files are normalised for a commit. Without these, files that are unchanged would look changed. */
  forCommits: string;
  /** Remotes, upstream branches and Git LFS. */
  forAgent: string;
  /** The ignore rules that are not in the repository's files. */
  excludes: Bytes;
};

const FOR_COMMITS = /^core\.(autocrlf|eol|filemode|symlinks)$/;
const TRACKING = /^(remote\..+\.(fetch|promisor|partialclonefilter)|branch\..+\.merge)$/;
const ADDRESS = /^(remote\..+\.url|branch\..+\.remote)$/;
const LFS: Setting[] = [
  ["filter.lfs.clean", "git-lfs clean -- %f"],
  ["filter.lfs.smudge", "git-lfs smudge --skip -- %f"],
  ["filter.lfs.process", "git-lfs filter-process --skip"],
];

/** Picks from a fixed list, so that no credential, hook or other program is carried, whatever the source has set. */
export async function carriedSettings(source: Checkout): Promise<CarriedSettings> {
  const listed = splitRecords(toText(await git(usersGit(source.top), ["config", "-z", "--list"])));
  const all = listed.map((record): Setting => {
    const [key = "", value = "true"] = record.split("\n");
    return [key, value];
  });
  const latest = new Map(all);
  const addresses = all
    // An address with two colons names a helper program.
    .filter(([key, value]) => ADDRESS.test(key) && !/^\w+::/.test(value))
    .map(([key, value]): Setting => [key, withoutCredentials(value)]);
  const tracking = all.filter(([key]) => TRACKING.test(key));
  return {
    forCommits: configText([...latest].filter(([key]) => FOR_COMMITS.test(key))),
    forAgent: configText([...addresses, ...tracking, ...(latest.has("filter.lfs.clean") ? LFS : [])]),
    excludes: await excludesOf(source, latest.get("core.excludesfile")),
  };
}

async function excludesOf(source: Checkout, configured: string | undefined): Promise<Bytes> {
  const personal = configured ?? join(process.env.XDG_CONFIG_HOME || "~/.config", "git/ignore");
  const files = [resolve(source.top, personal.replace(/^~(?=\/)/, homedir())), join(source.commonDir, "info/exclude")];
  const texts = await Promise.all(files.map((file) => readFile(file, "latin1").catch(() => "")));
  return texts.map((text) => text.replace(/^\u00ef\u00bb\u00bf/, "")).join("\n");
}

export function configText(settings: readonly Setting[]): string {
  const quoted = (text: string): string => `"${text.replaceAll(/["\\]/g, "\\$&")}"`;
  const lines = settings.map(([key, value]) => {
    const [section, ...rest] = key.split(".");
    const name = rest.pop();
    return `[${section}${rest.length > 0 ? ` ${quoted(rest.join("."))}` : ""}]\n\t${name} = ${quoted(value)}\n`;
  });
  return lines.join("");
}

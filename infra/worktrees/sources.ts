import { mkdtemp, realpath } from "node:fs/promises";
import { join, relative } from "node:path";
import { StintError } from "../../schemas/errors.ts";
import type { RepositorySource } from "../../schemas/worktree.ts";
import { type Checkout, findCheckout } from "../git/checkout.ts";
import { askGit, tryGit, usersGit, withEnv } from "../git/run.ts";
import { isUrl, withoutCredentials } from "../git/urls.ts";

export type Source = {
  name: string;
  /** Fit to be shown and stored. */
  location: string;
  /** Where its work is pushed to. */
  origin: string | undefined;
  /** For a URL, a clone that is thrown away afterwards. */
  checkout: Checkout;
  isRemote: boolean;
  /** The folder that was named, relative to the top of the checkout. */
  subfolder: string;
  at: RepositorySource["at"];
};

/** The variables with which git is to reach a URL. With none, it goes by the user's own credentials. */
export type RemoteAccess = (url: string) => Promise<Record<string, string> | undefined>;

export async function resolveSources(
  wanted: readonly RepositorySource[],
  scratch: string,
  access?: RemoteAccess,
): Promise<Source[]> {
  const sources: Source[] = [];
  for (const { source, name, at } of wanted) {
    const isRemote = isUrl(source);
    const originEnv = isRemote ? await access?.(source) : undefined;
    const checkout = await findCheckout(isRemote ? await download(source, scratch, originEnv) : source);
    if (!checkout) {
      const message = `${source} is not in a git repository. Correct the path, or run git init there.`;
      throw new StintError("invalid", "not_a_repository", message);
    }
    const location = isRemote ? withoutCredentials(source) : checkout.top;
    const hasFiles = !isRemote && !checkout.bare;
    sources.push({
      name: unique(name ?? nameFrom(location), sources),
      location,
      origin: isRemote ? location : await originOf(checkout),
      checkout: { ...checkout, originEnv },
      isRemote,
      subfolder: hasFiles ? relative(checkout.top, await realpath(source)) : "",
      at: at === "workingTree" && !hasFiles ? "defaultBranch" : at,
    });
  }
  return sources;
}

async function originOf({ top }: Checkout): Promise<string | undefined> {
  const url = await askGit(usersGit(top), ["config", "remote.origin.url"]);
  return url && withoutCredentials(url);
}

async function download(url: string, scratch: string, env: Record<string, string> = {}): Promise<string> {
  const clone = await mkdtemp(join(scratch, "clone-"));
  const args = ["clone", "--quiet", "--no-checkout", "--template=", "--origin=origin", "--", url, clone];
  const { ok, problem } = await tryGit(withEnv(usersGit(scratch), env), args);
  if (ok) return clone;
  const message = `Cannot clone ${withoutCredentials(url)} (${problem}). Check the URL and that git may read it.`;
  throw new StintError("invalid", "clone_failed", message);
}

function nameFrom(location: string): string {
  const last =
    location
      .replace(/\/*(\.git)?\/*$/, "")
      .split(/[/:]/)
      .at(-1) ?? "";
  return (
    last
      .replaceAll(/[^\w.-]+/g, "-")
      .replace(/^\W+/, "")
      .slice(0, 90) || "repository"
  );
}

/** Compared without case, as some file systems do. */
function unique(name: string, earlier: readonly Source[]): string {
  const taken = new Set(earlier.map((source) => source.name.toLowerCase()));
  let candidate = name;
  for (let number = 2; taken.has(candidate.toLowerCase()); number++) candidate = `${name}-${number}`;
  return candidate;
}

import { hostname } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { withReadAccess } from "../../infra/code-host/hosted.ts";
import { findCheckout } from "../../infra/git/checkout.ts";
import type { Home } from "../../infra/home.ts";
import type { Platform } from "../../infra/platform.ts";
import { createWorktree } from "../../infra/worktrees/create.ts";
import type { Workspace } from "../../machines/workspace/workspace.ts";
import type { PlaceWish } from "../../schemas/api/place.ts";
import { StintError } from "../../schemas/errors.ts";
import type { Place } from "../../schemas/run.ts";
import type { RepositorySource, Worktree } from "../../schemas/worktree.ts";

const URL_LIKE = /^(\w[\w+.-]*:\/\/|[\w.-]+@[\w.-]+:)/;

/** Where a new space works: in its own copy of the repositories, unless it asks to work in place. */
export async function placeFor(
  home: Home,
  spaceId: string,
  workspace: Workspace,
  wish: PlaceWish = {},
): Promise<Place> {
  const folder = wish.folder ?? workspace.folder;
  if (folder !== undefined && !isAbsolute(folder))
    refuse(`The folder ${folder} is relative. Give its absolute path on the server.`);
  if (wish.inPlace) {
    if (wish.repositories || wish.pullRequest) refuse("--repos and --pr choose what is copied. Leave out --in-place.");
    return { kind: "inPlace", host: hostname(), path: folder ?? refuse("To work in place, name the folder.") };
  }
  const repositories = pin(await sourcesFor(workspace, folder, wish.repositories), wish.pullRequest);
  return {
    kind: "copy",
    host: hostname(),
    path: spaceFolder(home, spaceId),
    repositories,
    ...workspace.settings.worktrees,
  };
}

export function spaceFolder(home: Home, spaceId: string): string {
  return join(home.root, "spaces", spaceId);
}

/** Makes the space's copy, unless it is there. */
export function copyFor(
  platform: Platform,
  place: Extract<Place, { kind: "copy" }>,
  askedBy: { byHostOwner?: boolean } = {},
): Promise<Worktree> {
  const { path: dir, repositories, backend, include } = place;
  const sources = repositories.map(({ source }) => source);
  return withReadAccess(platform, { sources, byHostOwner: askedBy.byHostOwner }, (access) =>
    createWorktree({ dir, repositories, backend, include, access, stintHome: platform.home.root }),
  );
}

async function sourcesFor(
  { settings, folder: base }: Workspace,
  folder?: string,
  chosen?: string[],
): Promise<RepositorySource[]> {
  const registered = new Map(Object.entries(settings.repositories ?? {}));
  const calling = folder === undefined ? undefined : await findCheckout(folder);
  const names = [...new Set(chosen ?? registered.keys())];
  if (names.length === 0) return calling && folder ? [{ source: folder, at: "workingTree" }] : [];

  return names.map((name) => {
    const written =
      registered.get(name) ??
      refuse(`The workspace has no repository ${name}. Add it under repositories in stint.yaml.`);
    const source = URL_LIKE.test(written) ? written : resolve(base ?? "/", written);
    return { name, source, at: source === calling?.top ? "workingTree" : "defaultBranch" };
  });
}

/** Beside a pull request, the other repositories stay on their default branches. */
function pin(sources: RepositorySource[], pullRequest: PlaceWish["pullRequest"]): RepositorySource[] {
  if (!pullRequest) return sources;
  const { repository, number } = pullRequest;
  const pinned = repository
    ? sources.find(({ name }) => name === repository)
    : sources.length === 1
      ? sources[0]
      : undefined;
  if (!pinned) refuse("Say which of the space's repositories the pull request is in, as in --pr NAME#123.");
  return sources.map((source) => ({ ...source, at: source === pinned ? { pullRequest: number } : "defaultBranch" }));
}

function refuse(message: string): never {
  throw new StintError("invalid", "place_invalid", message);
}

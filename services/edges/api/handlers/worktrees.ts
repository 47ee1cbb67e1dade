import { isUtf8 } from "node:buffer";
import { hostname } from "node:os";
import { agentIdentity } from "../../../../infra/git/identity.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { applyWorktree } from "../../../../infra/worktrees/apply.ts";
import { applyAsBranch } from "../../../../infra/worktrees/branch.ts";
import { checkSaved, deleteWorktree, removeTree } from "../../../../infra/worktrees/delete.ts";
import { diffWorktree } from "../../../../infra/worktrees/diff.ts";
import { hasManifest, openWorktree } from "../../../../infra/worktrees/manifest.ts";
import { checkIdle, deleteSpace } from "../../../../machines/space/delete.ts";
import { checkUsable } from "../../../../machines/space/dispatch.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import { allWork, type Space } from "../../../../machines/space/state.ts";
import type { worktreeRoutes } from "../../../../schemas/api/worktrees.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { WorkOrder } from "../../../../schemas/events/space.ts";
import type { Place } from "../../../../schemas/run.ts";
import { privateFoldersOf, scratchFolderOf } from "../../../common/folders.ts";
import type { Handlers } from "./handler.ts";

type Existing = Space & { workspace: string; place: Place };

export const worktreeHandlers: Handlers<keyof typeof worktreeRoutes> = {
  async "GET /v1/spaces/{spaceId}/diff"({ params: { spaceId } }, { platform }) {
    const { files, patch } = await diffWorktree((await findCopy(platform, spaceId)).place.path);
    const encoding = isUtf8(patch) ? "utf8" : "base64";
    return { files, patch: patch.toString(encoding), encoding };
  },

  async "POST /v1/spaces/{spaceId}/apply"({ params: { spaceId }, body: { branch, into } }, { platform }) {
    const space = await findCopy(platform, spaceId);
    const { path } = space.place;
    await checkDestinations(path, Object.keys(into ?? {}));
    const nothing = { files: [], branches: [], leftBehind: [], isBusy: allWork(space).length > 0 };
    if (branch === undefined) return { ...nothing, ...(await applyWorktree(path, { into })) };

    const last = (await ordersIn(platform, spaceId)).at(-1);
    if (!last) return nothing;
    const author = last.terms.git?.identity ?? agentIdentity(last.agent);
    const request = { branch, into, author, coAuthor: last.terms.git?.coAuthor };
    return { ...nothing, branches: await applyAsBranch(path, request) };
  },

  /** The deletion is recorded before any file goes, and asking again finishes one that a crash cut short. */
  async "DELETE /v1/spaces/{spaceId}"({ params: { spaceId }, query: { force } }, { platform }) {
    const { entities, home } = platform;
    const space = await entities.load(spaceEntity, spaceId);
    if (!space.isDeleted) checkUsable(space, spaceId);
    const { workspace, place } = space as Existing;
    checkIdle(space, spaceId);
    const ownsCopy = place.kind === "copy" && !place.lender;
    if (ownsCopy && !force && !space.isDeleted) {
      checkOnThisHost(place, spaceId);
      await checkSaved(place.path);
    }
    const origin = { workspace, correlationId: spaceId };
    await entities.update(spaceEntity, spaceId, origin, (now) => deleteSpace(now, spaceId, space));

    if (ownsCopy) await deleteWorktree(place.path, { force: true });
    await removeTree(privateFoldersOf(home, spaceId).both);
    for (const { runId } of await ordersIn(platform, spaceId)) await removeTree(scratchFolderOf(home, runId));
    return { spaceId };
  },
};

async function findCopy({ entities }: Platform, spaceId: string): Promise<Existing> {
  const space = await entities.load(spaceEntity, spaceId);
  checkUsable(space, spaceId);
  const { place } = space as Existing;
  if (place.kind === "inPlace") {
    const message = `The space ${spaceId} works in place, so its work is in ${place.path} already. Use git there.`;
    throw new StintError("invalid", "space_in_place", message);
  }
  checkOnThisHost(place, spaceId);
  return space as Existing;
}

function checkOnThisHost({ host, path }: Place, spaceId: string): void {
  if (host === hostname() || hasManifest(path)) return;
  const message = `The copy of ${spaceId} is on ${host}, and this server cannot see it. Ask the server there.`;
  throw new StintError("conflict", "worktree_elsewhere", message);
}

/** With a mistyped name, the work would go to the source checkout after all. */
async function checkDestinations(path: string, names: string[]): Promise<void> {
  const known = (await openWorktree(path)).repositories.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const message = `The space has no repository ${unknown}. It has: ${known.join(", ") || "none"}.`;
  throw new StintError("invalid", "no_destination", message);
}

/** Oldest first. */
async function ordersIn({ journal }: Platform, id: string): Promise<WorkOrder[]> {
  const orders: WorkOrder[] = [];
  for await (const { events } of journal.read({ kind: "space", id })) {
    for (const event of events) if (event.type === "work.opened") orders.push({ ...event.data, task: "" });
  }
  return orders;
}

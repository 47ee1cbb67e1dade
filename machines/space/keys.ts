import type { NewSpaceEvent } from "../../schemas/events/space.ts";
import { openOrders, type Space } from "./state.ts";

export function keysInUse(space: Space): string[] {
  return [...space.asks, ...openOrders(space).map(({ terms }) => terms)].flatMap(
    ({ credentialRef }) => credentialRef ?? [],
  );
}

/** A caller's key is kept for as long as any work in the space goes back to that caller. */
export function releaseKeys(before: Space, after: Space): NewSpaceEvent[] {
  const needed = keysInUse(after);
  const refs = [...new Set(keysInUse(before))].filter((ref) => !needed.includes(ref));
  return refs.length > 0 ? [{ type: "keys.released", data: { refs } }] : [];
}

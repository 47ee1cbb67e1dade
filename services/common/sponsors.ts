import { newId } from "../../infra/new-id.ts";
import type { Platform } from "../../infra/platform.ts";
import { gitWishFrom } from "../../machines/sponsor.ts";
import type { CallerCredentials } from "../../schemas/credentials.ts";
import type { Sponsor } from "../../schemas/events/sponsor.ts";
import type { RunRequest } from "../../schemas/run.ts";

/** What a run lends to work that it leaves behind. That work needs its own copy of the key. */
export function sponsorIn({ agent, settings, git, credentialRef }: RunRequest): Sponsor {
  return { askedBy: agent.name, fallbackModel: settings.model, git: gitWishFrom(git), credentialRef };
}

/** Stores a key under a new name, and gives that name, or undefined when there is no key. */
export type KeepKey = (ref: string) => Promise<string | undefined>;

export function copyOf({ credentials }: Platform, original: string | undefined): KeepKey {
  return async (ref) => original && credentials.copyCaller(original, ref);
}

export function keyOfCaller({ credentials }: Platform, caller: CallerCredentials = {}): KeepKey {
  return (ref) => credentials.keepCaller(ref, caller);
}

/**
 * Keeps a key first, since a worker may need it the moment that `record` is done. The key goes again when that
 * refuses, or when `isTaken` finds that the result has no use for it.
 */
export async function withKey<Result>(
  { credentials, store }: Platform,
  keep: KeepKey,
  record: (credentialRef: string | undefined) => Promise<Result>,
  isTaken: (result: Result, credentialRef: string) => boolean = () => true,
): Promise<Result> {
  const ref = newId("key");
  const credentialRef = await store.outages.waitOut(() => keep(ref));
  let isKept = false;
  try {
    const result = await record(credentialRef);
    isKept = isTaken(result, ref);
    return result;
  } finally {
    if (credentialRef && !isKept) await store.outages.waitOut(() => credentials.forgetCaller(credentialRef));
  }
}

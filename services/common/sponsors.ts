import { newId } from "../../infra/new-id.ts";
import type { Platform } from "../../infra/platform.ts";
import { gitWishFrom } from "../../machines/sponsor.ts";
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

/** Keeps a key first, since a worker may need it the moment that `record` is done. When that refuses, the key goes. */
export async function withKey<Result>(
  { credentials, store }: Platform,
  keep: KeepKey,
  record: (credentialRef: string | undefined) => Promise<Result>,
): Promise<Result> {
  const ref = newId("key");
  const credentialRef = await store.outages.waitOut(() => keep(ref));
  try {
    return await record(credentialRef);
  } catch (error) {
    if (credentialRef) await credentials.forgetCaller(credentialRef);
    throw error;
  }
}

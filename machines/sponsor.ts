import type { EventOf } from "../schemas/events/catalogue.ts";
import type { keyEvents, Sponsor } from "../schemas/events/sponsor.ts";
import type { RunTerms } from "../schemas/run.ts";

/** Only once no run that was asked for still has to copy the key, or that run would go on without it. */
export function releaseKeyOf(sponsor: Pick<Sponsor, "credentialRef"> | undefined): EventOf<typeof keyEvents>[] {
  return sponsor?.credentialRef ? [{ type: "keys.released", data: { refs: [sponsor.credentialRef] } }] : [];
}

/** Work that a run brings about is done for whoever asked for that run. */
export function gitWishFrom(git: RunTerms["git"]): Sponsor["git"] {
  return { person: git?.coAuthor, byHostOwner: git?.byHostOwner };
}

import type { EventOf } from "../schemas/events/catalogue.ts";
import type { keyEvents, Sponsor } from "../schemas/events/sponsor.ts";

/** Only once no run that was asked for still has to copy the key, or that run would go on without it. */
export function releaseKeyOf(sponsor: Pick<Sponsor, "credentialRef"> | undefined): EventOf<typeof keyEvents>[] {
  return sponsor?.credentialRef ? [{ type: "keys.released", data: { refs: [sponsor.credentialRef] } }] : [];
}

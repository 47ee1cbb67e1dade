import { LRUCache } from "lru-cache";
import type { Platform } from "../../infra/platform.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import type { Guardrails } from "../../schemas/guardrails.ts";

const MAX_SPACES = 10_000;
/** Whoever changes a space's rules nudges it. This bounds the harm of a nudge that is lost. */
const TRUSTED_MS = 2000;

/** The guardrails of spaces, which can change during a run, without a read of the journal for every call. */
export class SpaceRules {
  readonly close: () => void;
  readonly #platform: Platform;
  readonly #known = new LRUCache<string, Promise<Guardrails | undefined>>({ max: MAX_SPACES, ttl: TRUSTED_MS });

  constructor(platform: Platform) {
    this.#platform = platform;
    this.close = platform.journal.onNudge("space", (spaceId) => this.#known.delete(spaceId));
  }

  of(spaceId: string): Promise<Guardrails | undefined> {
    let rules = this.#known.get(spaceId);
    if (!rules) {
      rules = this.#platform.entities.load(spaceEntity, spaceId).then(({ guardrails }) => guardrails);
      this.#known.set(spaceId, rules);
    }
    return rules;
  }
}

import type { RunSettings } from "../../schemas/settings/agent.ts";
import { isLocal } from "../http/is-local.ts";

/** A local server may have to load the model and read a long prompt on a slow processor. */
const LOCAL_FIRST_TOKEN_SECONDS = 600;

/** How long a connection may stay open after a reply's end. Reading it to its end lets the next call reuse it. */
const LINGER_SECONDS = 1;

export interface SilenceLimits {
  first_token_seconds: number;
  stream_idle_seconds: number;
}

export function silenceLimits(settings: RunSettings, url: string): SilenceLimits {
  const { stream_idle_seconds } = settings;
  const byDefault = Math.max(stream_idle_seconds, isLocal(url) ? LOCAL_FIRST_TOKEN_SECONDS : 0);
  return { stream_idle_seconds, first_token_seconds: settings.first_token_seconds ?? byDefault };
}

/** Watches one call for silence. Only content counts as a sign of life, never headers or keep-alives. */
export class IdleLimit {
  readonly #limits: SilenceLimits;
  readonly #onExpiry: () => void;
  #timer: NodeJS.Timeout | undefined;
  /** The setting whose time is running. */
  setting: keyof SilenceLimits = "first_token_seconds";
  expired = false;

  constructor(limits: SilenceLimits, onExpiry: () => void) {
    this.#limits = limits;
    this.#onExpiry = onExpiry;
    this.#allow(this.seconds);
  }

  get seconds(): number {
    return this.#limits[this.setting];
  }

  /** Some servers open a block before they have read the prompt, so the first token is the first character. */
  noteProgress(charsSoFar: number): void {
    if (charsSoFar > 0 && this.setting === "first_token_seconds") {
      this.setting = "stream_idle_seconds";
      this.#allow(this.seconds);
    } else this.#timer?.refresh();
  }

  noteEnd(): void {
    this.#allow(LINGER_SECONDS);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #allow(seconds: number): void {
    this.stop();
    this.#timer = setTimeout(() => {
      this.expired = true;
      this.#onExpiry();
    }, seconds * 1000);
  }
}

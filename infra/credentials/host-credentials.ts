import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import {
  HostCredential,
  type HostCredentialSummary,
  type OAuthCredential,
  Provider,
} from "../../schemas/credentials.ts";
import { StintError } from "../../schemas/errors.ts";
import { MIN_KEY_CHARS } from "../models/failure.ts";
import { checked } from "./checked.ts";
import { REFRESH_TIMEOUT_MS, requestTokens } from "./token-endpoint.ts";
import type { Vault } from "./vault.ts";

const REFRESH_AHEAD_MS = 300_000;
const LEASE_MS = 2 * REFRESH_TIMEOUT_MS;
const POLL_MS = 50;
const SAVE_RETRY_MS = 1000;
const SAVE_TRIES = 60;

const HostRecord = z.object({
  credential: HostCredential,
  /** When an OAuth token is due for its refresh, where that is not the usual time ahead of its end. */
  refreshAt: z.number().optional(),
  /** Until then, one worker has the sole right to refresh. A refresh token may be good for one use only. */
  leasedUntil: z.number().optional(),
});
type HostRecord = z.infer<typeof HostRecord>;

const nameOf = (provider: Provider): string => `provider.${provider}`;

/** The provider credentials of the whole host, which `stint auth` manages. */
export class HostCredentials {
  readonly #vault: Vault;
  readonly #pending = new Map<Provider, Promise<HostCredential | undefined>>();
  readonly #latest = new Map<Provider, OAuthCredential>();

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  async put(provider: Provider, given: HostCredential): Promise<void> {
    const credential = checked(HostCredential, given, `The credential for ${provider}`);
    if (provider === "anthropic" && credential.type === "apiKey" && !credential.apiKey) {
      throw new StintError(
        "invalid",
        "invalid_credential",
        "An anthropic/ endpoint needs a key. Give one with the base URL.",
      );
    }
    await this.#vault.put(nameOf(provider), { credential });
  }

  delete(provider: Provider): Promise<boolean> {
    return this.#vault.delete(nameOf(provider));
  }

  async list(): Promise<HostCredentialSummary[]> {
    const summaries: HostCredentialSummary[] = [];
    for (const provider of Provider.options) {
      const credential = await this.get(provider);
      if (!credential) continue;
      const { type, baseUrl } = credential;
      summaries.push({ provider, type, baseUrl, ...(type === "oauth" && { expiresAt: credential.expiresAt }) });
    }
    return summaries;
  }

  /** As stored, so an OAuth token may have expired. */
  async get(provider: Provider): Promise<HostCredential | undefined> {
    return (await this.#read(provider))?.credential;
  }

  /** The OAuth tokens that this process has last handed out, for runs under way to hide in their output. */
  get latestTokens(): string[] {
    const tokens = [...this.#latest.values()].flatMap(({ accessToken, refreshToken }) => [accessToken, refreshToken]);
    return tokens.filter(({ length }) => length >= MIN_KEY_CHARS);
  }

  /** With an OAuth token that is good to use now. */
  async getFresh(provider: Provider): Promise<HostCredential | undefined> {
    const pending =
      this.#pending.get(provider) ?? this.#keepFresh(provider).finally(() => this.#pending.delete(provider));
    this.#pending.set(provider, pending);
    const credential = await pending;
    if (credential?.type === "oauth") this.#latest.set(provider, credential);
    return credential;
  }

  async #read(provider: Provider): Promise<(HostRecord & { revision: number }) | undefined> {
    const entry = await this.#vault.get(nameOf(provider));
    return entry && { ...HostRecord.parse(entry.value), revision: entry.revision };
  }

  async #keepFresh(provider: Provider): Promise<HostCredential | undefined> {
    for (;;) {
      const record = await this.#read(provider);
      if (record?.credential.type !== "oauth") return record?.credential;
      const { credential, refreshAt, leasedUntil = 0, revision } = record;
      const [now, expiry] = [Date.now(), Date.parse(credential.expiresAt)];
      if (now < (refreshAt ?? expiry - REFRESH_AHEAD_MS)) return credential;

      if (now < leasedUntil) {
        if (now < expiry) return credential;
        await sleep(POLL_MS);
      } else if (
        await this.#vault.replace(nameOf(provider), { credential, refreshAt, leasedUntil: now + LEASE_MS }, revision)
      ) {
        return this.#refresh(provider, credential);
      }
    }
  }

  async #refresh(provider: Provider, old: OAuthCredential): Promise<OAuthCredential> {
    const askedAt = Date.now();
    const grant = await requestTokens(old).catch(async (error: unknown) => {
      // While the old token is good, the lease stays and spaces out the next tries.
      if (Date.now() < Date.parse(old.expiresAt)) return undefined;
      await this.#save(provider, old, { credential: old });
      throw error;
    });
    if (!grant) return old;

    const lifetimeMs = grant.expires_in * 1000;
    const credential = {
      ...old,
      accessToken: grant.access_token,
      refreshToken: grant.refresh_token ?? old.refreshToken,
      expiresAt: new Date(askedAt + lifetimeMs).toISOString(),
    };
    const refreshAt = askedAt + Math.max(lifetimeMs - REFRESH_AHEAD_MS, lifetimeMs / 2);
    await this.#save(provider, old, { credential, refreshAt });
    return credential;
  }

  /** Leaves alone what a person has stored or deleted meanwhile. Outlasts a short outage, as new tokens exist only here. */
  async #save(provider: Provider, old: OAuthCredential, record: HostRecord): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        const current = await this.#read(provider);
        if (current?.credential.type !== "oauth" || current.credential.accessToken !== old.accessToken) return;
        if (await this.#vault.replace(nameOf(provider), record, current.revision)) return;
      } catch (error) {
        if (tries >= SAVE_TRIES || error instanceof StintError) throw error;
        await sleep(SAVE_RETRY_MS, undefined, { ref: false });
      }
    }
  }
}

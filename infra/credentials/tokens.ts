import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import { HOST, TokenFacts } from "../../schemas/access.ts";
import { CallerCredentials } from "../../schemas/credentials.ts";
import { GitWish } from "../../schemas/events/work.ts";
import type { Vault } from "./vault.ts";

const TOKEN = /^stint_([0-9a-f]{12})_[\w-]{43}$/;

/** What a sign-in to the console lends to the work that it asks for, as the CLI would from its environment. */
const Lent = z.object({ credentials: CallerCredentials.optional(), git: GitWish.optional() });

const StoredToken = TokenFacts.extend({ digest: z.string(), lent: Lent.optional() });
export type StoredToken = z.infer<typeof StoredToken>;

export const digestOf = (token: string): string => hash("sha256", token);

export function matches(token: string, digest: string): boolean {
  return timingSafeEqual(Buffer.from(digestOf(token)), Buffer.from(digest));
}

/** The API's revocable tokens. Only a digest of each is kept. */
export class Tokens {
  readonly #vault: Vault;

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  async issue(grant: Omit<StoredToken, "tokenId" | "createdAt" | "digest">): Promise<TokenFacts & { token: string }> {
    const tokenId = randomBytes(6).toString("hex");
    const token = `stint_${tokenId}_${randomBytes(32).toString("base64url")}`;
    const stored: StoredToken = { ...grant, tokenId, createdAt: new Date().toISOString(), digest: digestOf(token) };
    await this.#vault.put(`token.${tokenId}`, stored);
    return { ...TokenFacts.parse(stored), token };
  }

  /** Undefined for a token that is wrong, expired or revoked. */
  async check(token: string): Promise<StoredToken | undefined> {
    const tokenId = TOKEN.exec(token)?.[1];
    const stored = tokenId === undefined ? undefined : await this.#valid(tokenId);
    return stored && matches(token, stored.digest) ? stored : undefined;
  }

  /** The valid ones. The others are deleted on the way, with the keys that they hold. */
  async list(): Promise<TokenFacts[]> {
    const valid: TokenFacts[] = [];
    for (const tokenId of await this.#vault.list("token")) {
      const stored = await this.#valid(tokenId);
      if (stored) valid.push(TokenFacts.parse(stored));
      else await this.revoke(tokenId);
    }
    return valid.sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  }

  async revoke(tokenId: string): Promise<void> {
    await this.#vault.delete(`token.${tokenId}`);
  }

  async #valid(tokenId: string): Promise<StoredToken | undefined> {
    const entry = await this.#vault.get(`token.${tokenId}`);
    const stored = entry && StoredToken.parse(entry.value);
    if (!stored || (stored.expiresAt && Date.parse(stored.expiresAt) <= Date.now())) return undefined;
    const { signedInWith = HOST.tokenId } = stored;
    return signedInWith === HOST.tokenId || (await this.#valid(signedInWith)) ? stored : undefined;
  }
}

import { getConnInfo } from "@hono/node-server/conninfo";
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { digestOf, matches, type StoredToken } from "../../../../infra/credentials/tokens.ts";
import { ownerToken } from "../../../../infra/local/api-registry.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { type Holder, HOST } from "../../../../schemas/access.ts";
import { RateLimit } from "./rate-limit.ts";

export type Caller = Holder & Pick<StoredToken, "lent" | "signedInWith">;

/** Knows who sends each request, and refuses those who send too many. */
export class Authenticator {
  readonly #platform: Platform;
  readonly #hostDigest: string;
  readonly #limits = { host: new RateLimit(50_000), token: new RateLimit(2000), stranger: new RateLimit(500) };

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#hostDigest = digestOf(ownerToken(platform.home));
  }

  /** Throws 401 or 429. */
  async admit(context: Context): Promise<Caller> {
    const caller = await this.identify(context);
    if (caller) {
      this.#limits[caller.workspace ? "token" : "host"].count(caller.signedInWith ?? caller.tokenId, context);
      return caller;
    }
    this.#limits.stranger.count(getConnInfo(context).remote.address ?? "", context);
    context.header("www-authenticate", "Bearer");
    const message =
      "The token is missing, wrong or revoked. Send the STINT_TOKEN from stint env, or one from stint token create, " +
      "as Authorization: Bearer TOKEN.";
    throw new HTTPException(401, { message });
  }

  /** Asks the store each time, so that a revocation counts at once on every copy of the API. */
  async identify({ req }: Context): Promise<Caller | undefined> {
    const given = /^Bearer +(\S+)$/i.exec(req.header("authorization") ?? "")?.[1] ?? "";
    return matches(given, this.#hostDigest) ? HOST : this.#platform.credentials.tokens.check(given);
  }
}

import type { CodeHostKind, HostedRepository } from "../../schemas/code-host.ts";
import { StintError } from "../../schemas/errors.ts";
import { Lanes } from "../async/lanes.ts";
import { pause } from "../async/pause.ts";
import type { CodeHost } from "../credentials/code-hosts.ts";
import type { Lease } from "../credentials/leases.ts";
import type { Platform } from "../platform.ts";
import { type Installed, isFresh, type Purpose, type Reach } from "./broker.ts";
import { statusOf } from "./error.ts";
import { fullNameOf, urlOf } from "./repositories.ts";

/** So that a token outlasts the command that it is given to. */
const RENEW_AHEAD_MS = 10 * 60_000;
const MAX_REPOSITORIES = 500;
const DELAYS_AFTER_REFUSAL_MS = [250, 1000, 2000, 3000];
const REFUSALS = new Set<unknown>([401, 403, 404]);

export interface Key extends Partial<Pick<Lease, "installation" | "issuedAtMs">> {
  kind: CodeHostKind;
  apiUrl: string;
  token: string;
}

/** How git's smart HTTP takes a token. */
export function gitAuthorization({ token }: Key): string {
  return `Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`;
}

/** The tokens of one piece of work, for its repositories alone. Each is issued when first needed, and all end together. */
export class Keyring {
  readonly #platform: Pick<Platform, "broker" | "credentials">;
  readonly #repositories: readonly HostedRepository[];
  readonly #byHostOwner: boolean;
  readonly #installations = new Map<string, Installed | undefined>();
  readonly #current = new Map<string, Lease>();
  readonly #issued: Lease[] = [];
  readonly #lanes = new Lanes();
  #isClosed = false;

  constructor(
    platform: Pick<Platform, "broker" | "credentials">,
    repositories: readonly HostedRepository[],
    byHostOwner = false,
  ) {
    this.#platform = platform;
    this.#repositories = repositories;
    this.#byHostOwner = byHostOwner;
  }

  /** The app's token where it is installed, else the fallback token for the server's owner, else nothing. */
  keyFor(repository: HostedRepository, purpose: Purpose): Promise<Key | undefined> {
    return this.#lanes.run("", async () => {
      if (this.#isClosed) throw new StintError("conflict", "run_over", "The run no longer has the code host.");
      const all = await this.#platform.credentials.codeHosts.recent();
      const hosts = all.filter(({ url }) => url === repository.host);
      const app = hosts.find((each) => each.kind === "app");
      const lease = app && (await this.#leaseOrLookAgain(app, repository, purpose));
      if (lease) return { kind: "app", ...lease };
      return this.#byHostOwner ? hosts.find((each) => each.kind === "token") : undefined;
    });
  }

  async requireKey(repository: HostedRepository, purpose: Purpose): Promise<Key> {
    const key = await this.keyFor(repository, purpose);
    if (key) return key;
    // Whoever reads the message may install the app.
    this.#installations.clear();
    const fallback = this.#byHostOwner
      ? "no fallback token is stored"
      : "a fallback token serves only the server's owner";
    const message = `No GitHub App of this server is installed on ${fullNameOf(repository)}, and ${fallback}. See stint auth github --help.`;
    throw new StintError("forbidden", "code_host_no_access", message);
  }

  /**
   * Does `work` again when the host refuses the app's token that it last passed through `using`: with another token if
   * the host has dropped that one, and a little later if it is fresh.
   */
  async retrying<Result>(
    work: (using: <Used extends Key | undefined>(key: Used) => Used) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    for (let tries = 0; ; tries++) {
      const last: { key?: Key } = {};
      try {
        return await work((key) => {
          last.key = key;
          return key;
        });
      } catch (error) {
        const [{ key }, status, delayMs] = [last, statusOf(error), DELAYS_AFTER_REFUSAL_MS[tries]];
        // Git does not say what the host answered.
        const isRefusal = REFUSALS.has(status) || (error instanceof StintError && error.code === "clone_failed");
        if (key?.kind !== "app" || !isRefusal || delayMs === undefined) throw error;
        if (tries === 0 && status === 401) this.#discard(key);
        else if (!isFresh(key)) throw error;
        await pause(delayMs, signal);
        signal?.throwIfAborted();
      }
    }
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#lanes.run("", async () => {
      await Promise.all(this.#issued.splice(0).map((lease) => this.#platform.broker.revoke(lease)));
    });
  }

  #discard({ token }: Key): void {
    for (const [scope, lease] of this.#current) if (lease.token === token) this.#current.delete(scope);
  }

  /** Since it was looked up, the app may have been installed anew, or a repository moved or taken from it. */
  #leaseOrLookAgain(app: CodeHost<"app">, repository: HostedRepository, purpose: Purpose): Promise<Lease | undefined> {
    return this.#lease(app, repository, purpose).catch((error: unknown) => {
      if (statusOf(error) !== 404 && statusOf(error) !== 422) throw error;
      this.#installations.clear();
      return this.#lease(app, repository, purpose);
    });
  }

  async #lease(app: CodeHost<"app">, repository: HostedRepository, purpose: Purpose): Promise<Lease | undefined> {
    const installed = await this.#installationOn(app, repository);
    if (!installed) return undefined;
    const reach = await this.#reachOf(app, installed, repository, purpose);
    const scope = JSON.stringify([app.url, installed.installation, purpose, reach]);
    const current = this.#current.get(scope);
    if (current && current.expiresAtMs - Date.now() > RENEW_AHEAD_MS) return current;
    const lease = await this.#platform.broker.lease(app, installed.installation, reach, purpose);
    this.#current.set(scope, lease);
    this.#issued.push(lease);
    return lease;
  }

  /** One token reads all of an installation's repositories here, but for those that moved. One that writes has one. */
  async #reachOf(
    app: CodeHost<"app">,
    { installation, movedId }: Installed,
    repository: HostedRepository,
    purpose: Purpose,
  ): Promise<Reach> {
    if (movedId) return { repository_ids: [movedId] };
    if (purpose !== "read" || this.#repositories.length > MAX_REPOSITORIES) return { repositories: [repository.name] };
    const names = new Set<string>();
    for (const each of this.#repositories.filter(({ host }) => host === app.url)) {
      const other = await this.#installationOn(app, each);
      if (other?.installation === installation && !other.movedId) names.add(each.name);
    }
    return { repositories: [...names] };
  }

  async #installationOn(app: CodeHost<"app">, repository: HostedRepository): Promise<Installed | undefined> {
    const key = `${app.appId} ${urlOf(repository)}`;
    if (!this.#installations.has(key))
      this.#installations.set(key, await this.#platform.broker.installationOn(app, repository));
    return this.#installations.get(key);
  }
}

import type { CodeHostKind, HostedRepository } from "../../schemas/code-host.ts";
import { StintError } from "../../schemas/errors.ts";
import { Lanes } from "../async/lanes.ts";
import type { CodeHost } from "../credentials/code-hosts.ts";
import type { Lease } from "../credentials/leases.ts";
import type { Platform } from "../platform.ts";
import type { Purpose } from "./broker.ts";
import { fullNameOf, urlOf } from "./repositories.ts";

/** So that a token outlasts the command that it is given to. */
const RENEW_AHEAD_MS = 10 * 60_000;

export interface Key {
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
  readonly #installations = new Map<string, number | undefined>();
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
      const lease = app && (await this.#lease(app, repository, purpose));
      if (lease) return { kind: "app", apiUrl: lease.apiUrl, token: lease.token };
      return this.#byHostOwner ? hosts.find((each) => each.kind === "token") : undefined;
    });
  }

  async requireKey(repository: HostedRepository, purpose: Purpose): Promise<Key> {
    const key = await this.keyFor(repository, purpose);
    if (key) return key;
    const fallback = this.#byHostOwner
      ? "no fallback token is stored"
      : "a fallback token serves only the server's owner";
    const message = `No GitHub App of this server is installed on ${fullNameOf(repository)}, and ${fallback}. See stint auth github --help.`;
    throw new StintError("forbidden", "code_host_no_access", message);
  }

  /** For a token that the host no longer takes. */
  discard({ token }: Key): void {
    for (const [scope, lease] of this.#current) if (lease.token === token) this.#current.delete(scope);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#lanes.run("", async () => {
      await Promise.all(this.#issued.splice(0).map((lease) => this.#platform.broker.revoke(lease)));
    });
  }

  /** One token reads all of an installation's repositories here. One that writes has a single repository. */
  async #lease(app: CodeHost<"app">, repository: HostedRepository, purpose: Purpose): Promise<Lease | undefined> {
    const installation = await this.#installationOn(app, repository);
    if (installation === undefined) return undefined;
    const names = new Set<string>();
    const wanted = purpose === "read" ? this.#repositories : [repository];
    for (const each of wanted) {
      if (each.host === app.url && (await this.#installationOn(app, each)) === installation) names.add(each.name);
    }
    const scope = [app.url, installation, purpose, ...names].join(" ");
    const current = this.#current.get(scope);
    if (current && current.expiresAtMs - Date.now() > RENEW_AHEAD_MS) return current;
    const lease = await this.#platform.broker.lease(app, installation, [...names], purpose);
    this.#current.set(scope, lease);
    this.#issued.push(lease);
    return lease;
  }

  async #installationOn(app: CodeHost<"app">, repository: HostedRepository): Promise<number | undefined> {
    const key = `${app.appId} ${urlOf(repository)}`;
    if (!this.#installations.has(key))
      this.#installations.set(key, await this.#platform.broker.installationOn(app, repository));
    return this.#installations.get(key);
  }
}

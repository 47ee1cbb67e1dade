import type { NatsConnection } from "@nats-io/transport-node";
import { z } from "zod";
import type { HostedRepository } from "../../schemas/code-host.ts";
import type { CodeHost } from "../credentials/code-hosts.ts";
import type { Credentials } from "../credentials/credentials.ts";
import type { Lease } from "../credentials/leases.ts";
import type { Log } from "../log.ts";
import { newId } from "../new-id.ts";
import { statusOf } from "./error.ts";
import type { ApiAnswer, ApiCall, ApiCaller, GitHub } from "./github.ts";

const HOLDER_ANSWER_MS = 2000;
const REPLICATION_MS = 10_000;

const Installation = z.object({ id: z.int() });
const Issued = z.object({ token: z.string().min(1), expires_at: z.iso.datetime({ offset: true }) });

export const PERMISSIONS = {
  read: { contents: "read", pull_requests: "read" },
  push: { contents: "write" },
  pullRequest: { contents: "read", pull_requests: "write" },
} as const;
export type Purpose = keyof typeof PERMISSIONS;

export interface Installed {
  installation: number;
  /** The id of a repository that has been renamed or transferred. No token is issued for its old name. */
  movedId?: number;
}

export type Reach = { repositories: string[] } | { repository_ids: number[] };

/** For its first seconds, a token may be refused by a server of GitHub's that has not heard of it yet. */
export const isFresh = ({ issuedAtMs = 0 }: { issuedAtMs?: number }): boolean =>
  Date.now() - issuedAtMs < REPLICATION_MS;

const subjectOf = ({ id }: Lease): string => `stint.lease.${id}`;

/** Has a GitHub App issue tokens, and sees that each is revoked: by its holder, or by whoever finds it has none. */
export class Broker {
  readonly #credentials: Credentials;
  readonly #connection: NatsConnection;
  readonly #log: Log;
  readonly #held = new Map<string, { unsubscribe(): void }>();
  #github: Promise<GitHub> | undefined;

  constructor(credentials: Credentials, connection: NatsConnection, log: Log) {
    this.#credentials = credentials;
    this.#connection = connection;
    this.#log = log;
  }

  async call(caller: ApiCaller, call: ApiCall): Promise<ApiAnswer> {
    this.#github ??= import("./github.ts").then(({ GitHub }) => new GitHub(this.#log));
    return (await this.#github).call(caller, call);
  }

  /** Undefined when the app is not installed on the repository. */
  async installationOn(app: CodeHost<"app">, { owner, name: repo }: HostedRepository): Promise<Installed | undefined> {
    try {
      const route = "GET /repos/{owner}/{repo}/installation";
      const { data, url } = await this.call(app, { route, parameters: { owner, repo } });
      // Only the redirect gives the id, since an app cannot look a repository up without a token.
      const [, id] = /^\/repositories\/(\d+)\/installation$/.exec(url.slice(app.apiUrl.length)) ?? [];
      return { installation: Installation.parse(data).id, movedId: id ? Number(id) : undefined };
    } catch (error) {
      if (statusOf(error) === 404) return undefined;
      throw error;
    }
  }

  /** The token is on record before anyone can use it. */
  async lease(app: CodeHost<"app">, installation: number, reach: Reach, purpose: Purpose): Promise<Lease> {
    const route = "POST /app/installations/{installation_id}/access_tokens";
    const parameters = { installation_id: installation, ...reach, permissions: PERMISSIONS[purpose] };
    const { token, expires_at } = Issued.parse((await this.call(app, { route, parameters })).data);
    const times = { issuedAtMs: Date.now(), expiresAtMs: Date.parse(expires_at) };
    const lease = { id: newId("lease"), apiUrl: app.apiUrl, installation, token, ...times };
    const answering = this.#connection.subscribe(subjectOf(lease), {
      callback(error, question) {
        if (!error) question.respond();
      },
    });
    this.#held.set(lease.id, answering);
    try {
      await this.#credentials.leases.put(lease);
      return lease;
    } catch (error) {
      await this.revoke(lease);
      throw error;
    }
  }

  /** Never rejects. What it cannot revoke now is left to `revokeAbandoned`. */
  async revoke(lease: Lease): Promise<void> {
    this.#held.get(lease.id)?.unsubscribe();
    this.#held.delete(lease.id);
    try {
      await this.call(lease, { route: "DELETE /installation/token" }).catch((error: unknown) => {
        // It has expired, or was revoked already.
        if (statusOf(error) !== 401 || isFresh(lease)) throw error;
      });
      await this.#credentials.leases.delete(lease);
    } catch (err) {
      this.#log.warn({ err }, "code-host token not revoked yet");
    }
  }

  /** Revokes the tokens that no process answers for. A holder that was only slow gets itself another. */
  async revokeAbandoned(): Promise<void> {
    const revokeUnlessHeld = (lease: Lease): Promise<unknown> =>
      this.#connection.request(subjectOf(lease), "", { timeout: HOLDER_ANSWER_MS }).catch(() => this.revoke(lease));
    await Promise.all((await this.#credentials.leases.list()).map(revokeUnlessHeld));
  }
}

import { finishesWithin } from "../../../infra/async/pause.ts";
import { Keyring } from "../../../infra/code-host/keyring.ts";
import { fullNameOf } from "../../../infra/code-host/repositories.ts";
import type { GitSetting } from "../../../infra/git/settings.ts";
import type { Environment } from "../../../infra/processes/environment.ts";
import type { HostedRepository } from "../../../schemas/code-host.ts";
import type { Hold } from "../hold.ts";
import { type GitGateway, openGitGateway } from "./gateway.ts";
import { PushRule } from "./push-rule.ts";

/** A code host that is slow or down must not hold up commands, or a worker that is letting go. */
const TOKEN_WAIT_MS = 3000;
const RETRY_AFTER_MS = 60_000;

/** A run's way to its code host, for as long as one worker holds the run. */
export class CodeHostAccess {
  readonly keyring: Keyring;
  /** The read-only token, under the names that `gh` looks for. */
  env: Environment = {};
  /** What no output may show. */
  readonly secrets: string[];
  readonly #hold: Hold;
  readonly #repositories: readonly HostedRepository[];
  readonly #gateway: GitGateway;
  #retryAtMs = 0;

  private constructor(hold: Hold, repositories: readonly HostedRepository[], keyring: Keyring, gateway: GitGateway) {
    this.keyring = keyring;
    this.secrets = [gateway.token];
    this.#hold = hold;
    this.#repositories = repositories;
    this.#gateway = gateway;
  }

  static async open(hold: Hold, repositories: readonly HostedRepository[]): Promise<CodeHostAccess> {
    const { platform } = hold.bench;
    const keyring = new Keyring(platform, repositories, hold.request.git?.byHostOwner);
    const rule = new PushRule(hold);
    const objectionTo = rule.objectionTo.bind(rule);
    const gateway = await openGitGateway({ repositories, keyring, objectionTo, log: platform.log });
    return new CodeHostAccess(hold, repositories, keyring, gateway);
  }

  get gitSettings(): GitSetting[] {
    return this.#gateway.settings;
  }

  /** Gets the read-only token, or the next one when it is about to expire. Without one, commands run all the same. */
  async renew(): Promise<void> {
    if (performance.now() < this.#retryAtMs) return;
    this.#retryAtMs = performance.now() + RETRY_AFTER_MS;
    const { bench, request } = this.#hold;
    const renewing = this.#takeToken().then(
      () => (this.#retryAtMs = 0),
      (err: unknown) => bench.platform.log.warn({ err, runId: request.runId }, "no code-host token for the run"),
    );
    await finishesWithin(TOKEN_WAIT_MS, renewing);
  }

  async close(): Promise<void> {
    this.#gateway.close();
    await finishesWithin(TOKEN_WAIT_MS, this.keyring.close());
  }

  async #takeToken(): Promise<void> {
    const [repository, ...others] = this.#repositories;
    const key = repository && (await this.keyring.keyFor(repository, "read"));
    if (!repository || key?.kind !== "app") return;
    if (!this.secrets.includes(key.token)) this.secrets.push(key.token);
    const { host } = new URL(repository.host);
    this.env = {
      GH_HOST: host,
      GH_TOKEN: key.token,
      ...(host !== "github.com" && { GH_ENTERPRISE_TOKEN: key.token }),
      // The remote that `gh` would go by now leads to the gateway.
      ...(others.length === 0 && { GH_REPO: `${host}/${fullNameOf(repository)}` }),
    };
  }
}

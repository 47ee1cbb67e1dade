import { createAppAuth } from "@octokit/auth-app";
import { request } from "@octokit/request";
import undici from "undici";
import { messageOf } from "../../schemas/errors.ts";
import { Lanes } from "../async/lanes.ts";
import { pause } from "../async/pause.ts";
import type { CodeHost } from "../credentials/code-hosts.ts";
import { agentFor } from "../http/client.ts";
import { retryAfterMs } from "../http/retry-after.ts";
import type { Log } from "../log.ts";
import { CodeHostError } from "./error.ts";

const TIMEOUT_MS = 15_000;
const RETRY_DELAYS_MS = [250, 1000];
/** A longer limit is reported, since a command is waiting. */
const MAX_WAIT_MS = 10_000;
/** What GitHub asks for when a secondary limit names no time. */
const UNSTATED_WAIT_MS = 60_000;
/** GitHub allows a hundred, and there may be several workers. */
const CALLS_AT_ONCE = 25;

const REMEDIES: Record<number, string> = {
  401: "Store the credential again with stint auth github.",
  422: "Correct what it names, and try again.",
};

/** Who calls: an app as itself, or the holder of a token. */
export type ApiCaller = CodeHost<"app"> | { apiUrl: string; token: string; installation?: number };

export interface ApiCall {
  route: string;
  parameters?: Record<string, unknown>;
  /** False for a call that may have had its effect although it failed. */
  repeatable?: boolean;
}

export interface ApiAnswer {
  data: unknown;
  /** Where it came from, after redirects. */
  url: string;
}

type Failure = { response?: { status: number; headers: Record<string, string | undefined> } };

/**
 * GitHub's REST API. It waits out a short limit or fault, and makes no call that a longer limit forbids.
 * It names no API version: a named one is refused once it is retired, and each Enterprise Server has its own set.
 */
export class GitHub {
  readonly #log: Log;
  readonly #limitedUntilMs = new Map<string, number>();
  readonly #lanes = new Lanes();
  #calls = 0;

  constructor(log: Log) {
    this.#log = log;
  }

  call(caller: ApiCaller, call: ApiCall): Promise<ApiAnswer> {
    return this.#lanes.run(`${caller.apiUrl} ${this.#calls++ % CALLS_AT_ONCE}`, () => this.#send(caller, call));
  }

  async #send(caller: ApiCaller, { route, parameters, repeatable = true }: ApiCall): Promise<ApiAnswer> {
    // An installation's tokens share one limit.
    const account = `${caller.apiUrl} ${"token" in caller ? (caller.installation ?? caller.token) : `app ${caller.appId}`}`;
    for (let tries = 0; ; tries++) {
      await this.#waitOutLimit(caller, account, tries);
      try {
        return await this.#client(caller)(route, parameters);
      } catch (error) {
        const waitMs = limitIn(error);
        const delayMs = RETRY_DELAYS_MS[tries];
        const { status } = (error as Failure).response ?? {};
        if (waitMs !== undefined) this.#limitedUntilMs.set(account, Date.now() + waitMs);
        else if (repeatable && delayMs && (status ?? 500) >= 500) await pause(delayMs);
        else throw refusal(caller, status, error);
      }
    }
  }

  async #waitOutLimit({ apiUrl }: ApiCaller, account: string, tries: number): Promise<void> {
    for (const [each, untilMs] of this.#limitedUntilMs) if (untilMs <= Date.now()) this.#limitedUntilMs.delete(each);
    const untilMs = this.#limitedUntilMs.get(account) ?? Date.now();
    const waitMs = untilMs - Date.now();
    if (waitMs <= MAX_WAIT_MS && tries <= RETRY_DELAYS_MS.length) return waitMs > 0 ? pause(waitMs) : undefined;
    const message = `The rate limit of ${apiUrl} is used up. Try again after ${new Date(untilMs).toISOString()}.`;
    throw new CodeHostError(429, "unavailable", "code_host_rate_limited", message);
  }

  #client(caller: ApiCaller): typeof request {
    const log = { warn: (message: string) => this.#log.warn(message) };
    const options = { fetch: fetchThroughProxy, signal: AbortSignal.timeout(TIMEOUT_MS), log };
    const plain = request.defaults({ baseUrl: caller.apiUrl, headers: { "user-agent": "stint" }, request: options });
    if ("token" in caller) return plain.defaults({ headers: { authorization: `Bearer ${caller.token}` } });
    // Only the library's signing is used. Its tokens are shared among callers, so one run could revoke another's.
    const { appId, privateKey } = caller;
    const auth = createAppAuth({ appId, privateKey, log, request: plain });
    return plain.defaults({ request: { hook: auth.hook.bind(auth) } });
  }
}

async function fetchThroughProxy(url: string, init: object): Promise<unknown> {
  return undici.fetch(url, { ...init, dispatcher: agentFor(url) });
}

/** How long to wait, when the failure is a rate limit. */
function limitIn(error: unknown): number | undefined {
  const { status, headers = {} } = (error as Failure).response ?? {};
  if (status !== 403 && status !== 429) return undefined;
  const isSpent = headers["x-ratelimit-remaining"] === "0";
  // The reset is a whole second on GitHub's clock, and has to be over.
  const now = Date.parse(headers.date ?? "") || Date.now();
  const untilResetMs = isSpent ? (Number(headers["x-ratelimit-reset"]) + 1) * 1000 - now : NaN;
  const stated = [retryAfterMs(headers, now), untilResetMs].find(Number.isFinite);
  if (stated !== undefined) return Math.min(Math.max(stated, 0), 60 * UNSTATED_WAIT_MS);
  return status === 429 || /rate limit/i.test(messageOf(error)) ? UNSTATED_WAIT_MS : undefined;
}

/** The library's error holds the request, so it is not kept as the cause. */
function refusal({ apiUrl }: ApiCaller, status: number | undefined, error: unknown): CodeHostError {
  const said = messageOf(error).replaceAll(/\s+/g, " ").slice(0, 400);
  if (status === undefined || status >= 500)
    return new CodeHostError(
      status,
      "unavailable",
      "code_host_unavailable",
      `${apiUrl} failed (${said}). Try again later.`,
    );
  const remedy = REMEDIES[status] ?? "Check the names, and the app's or token's permissions.";
  return new CodeHostError(status, "invalid", "code_host_refused", `${apiUrl} answered ${status} (${said}). ${remedy}`);
}

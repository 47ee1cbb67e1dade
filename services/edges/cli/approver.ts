import { createInterface } from "node:readline/promises";
import { pause } from "../../../infra/async/pause.ts";
import type { ApprovalRecord } from "../../../schemas/api/approvals.ts";
import type { StreamItem } from "../../../schemas/api/stream.ts";
import { messageOf } from "../../../schemas/errors.ts";
import type { StintClient } from "../client/client.ts";
import { userName } from "./caller.ts";
import { say } from "./output.ts";
import { describeApproval } from "./render/approval.ts";

const POLL_MS = 500;
const TYPED_AHEAD_MS = 100;

/** True when a person could be asked here. An agent that calls the CLI has no terminal. */
export const hasTerminal = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

/** Asks the person at the terminal about a chain's requests for approval. */
export class TerminalApprover {
  readonly #client: StintClient;
  readonly #runId: string;
  readonly #alone: (talk: () => Promise<void>) => Promise<void>;
  readonly #closed = new AbortController();
  #watching: Promise<void> | undefined;

  /** `alone` keeps all other output off the screen while it runs its argument. */
  constructor(client: StintClient, runId: string, alone: (talk: () => Promise<void>) => Promise<void>) {
    this.#client = client;
    this.#runId = runId;
    this.#alone = alone;
  }

  /** A subagent's requests are not in the chain's stream, so from the first sign of either the inbox is watched. */
  notice(item: StreamItem): void {
    if (item.type === "debug" && (item.approval || item.event === "subagent.requested"))
      this.#watching ??= this.#watch();
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#watching;
  }

  async #watch(): Promise<void> {
    const { signal } = this.#closed;
    while (!signal.aborted && !process.stdin.readableEnded) {
      const oldest = (await this.#open())?.at(-1);
      if (oldest) await this.#alone(() => this.#ask(oldest));
      await pause(POLL_MS, signal);
    }
  }

  /** Undefined while the inbox cannot be read. The transcript has said how to answer without it. */
  #open(): Promise<ApprovalRecord[] | undefined> {
    return this.#client.call("GET /v1/approvals", { query: { correlationId: this.#runId } }, this.#closed.signal).then(
      ({ approvals }) => approvals,
      () => undefined,
    );
  }

  async #ask(approval: ApprovalRecord): Promise<void> {
    const { approvalId } = approval;
    const over = new AbortController();
    const signal = AbortSignal.any([over.signal, this.#closed.signal]);
    void this.#untilSettled(approvalId, signal).then(() => over.abort());
    const typed = await readAnswer(describeApproval(approval), signal);
    over.abort();
    if (typed === undefined) return say("");

    const verb = /^y(es)?$/i.test(typed) ? "approve" : "deny";
    const body = { by: userName(), comment: /^(y|yes|n|no|)$/i.test(typed) ? undefined : typed };
    await this.#client
      .call(`POST /v1/approvals/{approvalId}/${verb}`, { params: { approvalId }, body })
      .catch((error: unknown) => say(`stint: ${messageOf(error)}`));
  }

  /** It may be answered elsewhere, expire or be withdrawn. */
  async #untilSettled(id: string, signal: AbortSignal): Promise<void> {
    do await pause(POLL_MS, signal);
    while (!signal.aborted && ((await this.#open())?.some(({ approvalId }) => approvalId === id) ?? true));
  }
}

/** Undefined when the question is taken back, or the input ends. */
async function readAnswer(request: string, signal: AbortSignal): Promise<string | undefined> {
  // The terminal keeps editing the line itself, so that Ctrl-C still stops the run.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  const closed = new Promise<undefined>((resolve) => lines.once("close", () => resolve(undefined)));
  // What was typed before the question was shown is no answer to it.
  await pause(TYPED_AHEAD_MS, signal);
  say(request);
  process.stderr.write("Allow it? [y/N, or a reason to deny] ");
  const typed = await Promise.race([closed, new Promise<string>((resolve) => lines.once("line", resolve))]);
  lines.close();
  return typed?.trim();
}

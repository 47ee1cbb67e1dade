import type { Platform } from "../../infra/platform.ts";
import { postMessage } from "../../machines/space/post.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import type { RunCommand } from "../../schemas/events/run.ts";
import { resolveOrder } from "../../services/common/orders.ts";
import { MODEL } from "./agent.ts";

const workspace = "simulated";

export const DEEDS = ["say", "say", "say", "pause", "resume", "stop", "stopOnly"] as const;
export type Deed = (typeof DEEDS)[number];

export interface Limits {
  max_turns: number;
  turn_limit_restarts: number;
  max_concurrent_runs: number;
}

/** A person who works in one space, and makes one request at a time, as the API would store it. */
export class User {
  readonly spaceId: string;
  /** The messages that were acknowledged. */
  readonly said: string[] = [];
  hasStopped = false;
  readonly #platform: Platform;
  readonly #limits: Limits;
  #requests: Promise<unknown> = Promise.resolve();
  #commands = 0;

  constructor(spaceId: string, platform: Platform, limits: Limits) {
    this.spaceId = spaceId;
    this.#platform = platform;
    this.#limits = limits;
  }

  do(deed: Deed) {
    this.#requests = this.#requests.then(() => (deed === "say" ? this.#say() : this.#command(deed)));
  }

  async #say() {
    const { spaceId } = this;
    const runId = `${spaceId}-${this.said.length}`;
    const [task, messageId] = [`<${runId}>`, `message-${runId}`];
    const settings = { ...this.#limits, model: MODEL };
    const wake = { reason: "userMessage", messageId } as const;
    const ask = { runId, task, wake, settings, askedBy: "user", steers: true, automatic: false };
    const order = await resolveOrder(this.#platform, { workspace, settings: {}, ask, mode: "chat" });
    const place = { kind: "inPlace", path: "/", host: "simulated" } as const;
    const post = {
      workspace,
      created: { type: "space.created", data: { workspace, place } },
      message: { messageId, spaceId, author: { kind: "person", name: "user" }, text: task },
      order,
      at: new Date().toISOString(),
    } as const;
    await this.#platform.entities.update(spaceEntity, spaceId, { workspace, correlationId: runId }, (space) =>
      postMessage(space, { ...post, asks: [] }, undefined),
    );
    this.said.push(task);
  }

  /** Commands go to the space's first run. */
  async #command(deed: Exclude<Deed, "say">) {
    const data = { commandId: `command-${this.#commands++}` };
    const command: RunCommand =
      deed === "pause" || deed === "resume"
        ? { type: `run.${deed}_requested`, data }
        : { type: "run.stop_requested", data: { ...data, only: deed === "stopOnly" } };
    this.hasStopped ||= command.type === "run.stop_requested";
    const id = `${this.spaceId}-0`;
    await this.#platform.journal.send({ kind: "run", id }, { workspace, correlationId: id }, [command]);
  }
}

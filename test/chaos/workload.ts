import { join } from "node:path";
import { isAlive, ownerToken, registeredApis } from "../../infra/api-registry.ts";
import { pause } from "../../infra/async/pause.ts";
import { openHome } from "../../infra/home.ts";
import type { StartRun } from "../../schemas/api/runs.ts";
import { StintError } from "../../schemas/errors.ts";
import { callerCredentials } from "../../schemas/provider-variables.ts";
import { StintClient } from "../../services/edges/client/client.ts";
import { type ScriptedModel, type ScriptedRequest, startScriptedModel } from "../support/scripted-model.ts";
import { Random } from "./random.ts";
import type { World } from "./world.ts";

export const AGENT_LIMIT = 4;
const GIVE_UP_MS = 120_000;

/** What a run is put through. Each entry is equally likely. */
const KINDS = [
  "plain",
  "long",
  "long",
  "continued",
  "limited",
  "backoff",
  "paused",
  "stopped",
  "steered",
  "steered",
] as const;
export type Kind = (typeof KINDS)[number];

const SETTINGS: Partial<Record<Kind, StartRun["settings"]>> = {
  continued: { max_turns: 2, turn_limit_restarts: 2 },
  steered: { max_turns: 2, turn_limit_restarts: 5 },
  limited: { max_concurrent_runs: AGENT_LIMIT },
};

/** The users and the model: it asks for runs through the API, and remembers what it was promised. */
export class Workload {
  readonly accepted = new Map<string, Kind>();
  /** By its text. A message whose request broke off may have been stored or not. */
  readonly steering = new Map<string, { isAcknowledged: boolean }>();
  /** For each steering message, the most times that one request to the model held it. */
  readonly seenByModel = new Map<string, number>();
  /** Each tool call appends a line of its own to this file. */
  readonly linesPath: string;
  readonly #world: World;
  readonly #seed: number;
  readonly #folder: string;
  readonly #refused = new Set<string>();
  #model!: ScriptedModel;
  #calls = 0;

  constructor(world: World, seed: number) {
    this.#world = world;
    this.#seed = seed;
    this.#folder = world.newFolder("work");
    this.linesPath = join(this.#folder, "lines");
  }

  async start() {
    this.#model = await startScriptedModel((request) => this.#reply(request), { record: false });
  }

  async stop() {
    await this.#model?.close();
  }

  /** Starts one run, and does to it what its kind says. */
  async drive(index: number) {
    const random = new Random(this.#seed, `run ${index}`);
    const kind = random.pick(KINDS);
    const runId = `chaos-${index}`;
    const params = { runId };
    const credentials = callerCredentials(this.#model.env);
    // One task in fifty is too large for a NATS message.
    const padding = index % 50 === 7 ? "\nMore detail.".repeat(50_000) : "";
    const body = {
      workspace: kind === "limited" ? "limited" : "chaos",
      runId,
      prompt: `Task ${runId} is ${kind}.${padding}`,
      folder: this.#folder,
      inPlace: true,
      settings: SETTINGS[kind],
      credentials,
    };
    await this.ask((api) => api.call("POST /v1/runs", { body }));
    this.accepted.set(runId, kind);

    await pause(random.between(0, 1000));
    if (kind === "stopped") await this.ask((api) => api.call("POST /v1/runs/{runId}/stop", { params, body: {} }));
    if (kind === "paused") {
      await this.ask((api) => api.call("POST /v1/runs/{runId}/pause", { params }).catch(unlessEnded));
      await pause(random.between(0, 2000));
      await this.ask((api) => api.call("POST /v1/runs/{runId}/resume", { params }).catch(unlessEnded));
    }
    for (let count = 0; kind === "steered" && count < 3; count++) {
      const text = `<steer ${index}.${count}>`;
      const isAcknowledged = await this.ask((api) =>
        api.call("POST /v1/runs/{runId}/steer", { params, body: { text, credentials } }).then(() => true, unlessCut),
      );
      this.steering.set(text, { isAcknowledged });
      await pause(random.between(0, 1500));
    }
  }

  /** Tries the copies of the API in turn, as a load balancer would, until one answers. */
  async ask<Result>(request: (api: StintClient) => Promise<Result>): Promise<Result> {
    const home = openHome(this.#world.env.STINT_HOME);
    const deadline = performance.now() + GIVE_UP_MS;
    for (;;) {
      const apis = registeredApis(home).filter(({ pid }) => isAlive(pid));
      const url = apis[Math.floor(Math.random() * apis.length)]?.url;
      try {
        if (url) return await request(new StintClient({ url, token: ownerToken(home) }));
      } catch (error) {
        const isRefusal = error instanceof StintError && !["unavailable", "notFound"].includes(error.kind);
        if (isRefusal || performance.now() > deadline) throw error;
      }
      await pause(250);
    }
  }

  async #reply({ messages, replies }: ScriptedRequest) {
    const said = messages.flatMap(({ role, text }) => (role === "user" ? text : [])).join("\n");
    const steering = said.match(/<steer [\d.]+>/g) ?? [];
    for (const text of steering) {
      const times = steering.filter((other) => other === text).length;
      this.seenByModel.set(text, Math.max(times, this.seenByModel.get(text) ?? 0));
    }

    const [, runId, kind] = /Task (\S+) is (\w+)\./.exec(said) ?? [];
    if (runId && kind === "backoff" && replies === 1 && !this.#refused.has(runId)) {
      this.#refused.add(runId);
      // Too long to hold a worker for, so the scheduler has to wake the run.
      return { status: 429, headers: { "retry-after": "6" } };
    }
    await pause(kind === "long" ? 900 : 300);
    const turns = !runId ? 0 : said.includes("[Auto-continuation") ? 1 : kind === "long" ? 8 : 2;
    if (replies >= turns) return "Done.";
    // Some workers are hit between the line and the result.
    const append = (rest: string) => ({
      name: "bash",
      input: { command: `echo call-${++this.#calls} >> lines${rest}` },
    });
    return { calls: [append(""), append("; sleep 0.2")] };
  }
}

function unlessEnded(error: unknown): void {
  if (!(error instanceof StintError && error.code === "run_ended")) throw error;
}

/** Sending a message again after a broken connection would be a second message. */
function unlessCut(error: unknown): false {
  if (error instanceof StintError && error.kind !== "unavailable") throw error;
  return false;
}

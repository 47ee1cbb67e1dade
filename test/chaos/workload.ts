import { join } from "node:path";
import { pause } from "../../infra/async/pause.ts";
import { openHome } from "../../infra/home.ts";
import { isAlive, ownerToken, registeredApis } from "../../infra/local/api-registry.ts";
import { StintError } from "../../schemas/errors.ts";
import { callerCredentials } from "../../schemas/provider-variables.ts";
import { StintClient } from "../../services/edges/client/client.ts";
import { type ScriptedModel, type ScriptedRequest, startScriptedModel } from "../support/scripted-model.ts";
import { kinds } from "./kinds.ts";
import { Random } from "./random.ts";
import type { World } from "./world.ts";

export const STEERING = /<steer-[\d-]+>/g;
const GIVE_UP_MS = 120_000;
const DRAWS = Object.entries(kinds).flatMap(([name, { weight = 1 }]) => Array<string>(weight).fill(name));

/** The users and the model: it asks for runs through the API, and remembers what it was promised. */
export class Workload {
  /** The name of each run's kind. */
  readonly accepted = new Map<string, string>();
  /** The messages that were acknowledged. */
  readonly steering: string[] = [];
  /** For each steering message, the most times that one request to the model held it. */
  readonly seenByModel = new Map<string, number>();
  /** Each tool call appends a line of its own to this file. */
  readonly linesPath: string;
  readonly #world: World;
  readonly #seed: number;
  readonly #folder: string;
  readonly #refused = new Set<string>();
  readonly #underWay = new Set<string>();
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

  /** About how many runs have yet to get their answer. */
  get backlog() {
    return this.#underWay.size;
  }

  /** Starts one run, and does to it what its kind says. */
  async drive(index: number) {
    const random = new Random(this.#seed, `run ${index}`);
    const kind = random.pick(DRAWS);
    const { workspace = "chaos", settings, meddle } = kinds[kind]!;
    const runId = `chaos-${index}`;
    const params = { runId };
    const credentials = callerCredentials(this.#model.env);
    // One task in fifty is too large for a NATS message.
    const padding = index % 50 === 7 ? "\nMore detail.".repeat(50_000) : "";
    const body = {
      workspace,
      runId,
      prompt: `Task ${runId} is ${kind}.${padding}`,
      folder: this.#folder,
      inPlace: true,
      settings,
      credentials,
    };
    if (kind !== "stopped") this.#underWay.add(runId);
    await this.ask((api) => api.call("POST /v1/runs", { body }));
    this.accepted.set(runId, kind);

    let messages = 0;
    await pause(random.between(0, 1000));
    await meddle?.({
      random,
      steer: async () => {
        // Its id makes it safe to send again after a broken connection.
        const messageId = `steer-${index}-${messages++}`;
        const message = { text: `<${messageId}>`, messageId, credentials };
        await this.ask((api) => api.call("POST /v1/runs/{runId}/steer", { params, body: message }));
        this.steering.push(message.text);
      },
      command: async (name) => {
        await this.ask((api) =>
          name === "stop"
            ? api.call("POST /v1/runs/{runId}/stop", { params, body: {} })
            : api.call(`POST /v1/runs/{runId}/${name}`, { params }).catch(unlessEnded),
        );
      },
    });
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
    const steering = said.match(STEERING) ?? [];
    for (const text of steering) {
      const times = steering.filter((other) => other === text).length;
      this.seenByModel.set(text, Math.max(times, this.seenByModel.get(text) ?? 0));
    }

    const [, runId, kind] = /Task (\S+) is (\w+)\./.exec(said) ?? [];
    // A message that came after the ending has a run of its own.
    if (!runId || !kind) return "Done.";
    const { turns = 2, replyMs = 300, twist } = kinds[kind]!;
    if (twist === "backOff" && replies === 1 && !this.#refused.has(runId)) {
      this.#refused.add(runId);
      // Too long to hold a worker for, so the scheduler has to wake the run.
      return { status: 429, headers: { "retry-after": "6" } };
    }
    await pause(replyMs);
    if (replies >= (said.includes("[Auto-continuation") ? 1 : turns)) {
      this.#underWay.delete(runId);
      return "Done.";
    }
    if (twist === "delegate" && replies === 0)
      return { calls: [{ name: "task", input: { prompt: `Task ${runId}-help is plain.` } }] };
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

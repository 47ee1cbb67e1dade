import { openHome } from "../../../infra/home.ts";
import { isAlive, ownerToken, registeredApis } from "../../../infra/local/api-registry.ts";
import type { Log } from "../../../infra/log.ts";
import type { Platform } from "../../../infra/platform.ts";
import { runEntity } from "../../../machines/run/machine.ts";
import { parseCommand } from "../../../machines/space/commands.ts";
import { StartRun } from "../../../schemas/api/runs.ts";
import { StintError } from "../../../schemas/errors.ts";
import { accepted } from "../../../schemas/explain.ts";
import type { Model } from "../../../schemas/model.ts";
import { ModelName } from "../../../schemas/settings/model.ts";
import { builtInTools, type Runtime, startRuntime, type Tool } from "../../runtime.ts";
import { sendMessage } from "../api/actions/send-message.ts";
import { findRun } from "../api/queries/find-run.ts";
import { StintClient } from "../client/client.ts";
import { type Ending, Endings } from "./endings.ts";

const DEFAULT_WORKSPACE = "default";

export interface StintOptions {
  /** STINT_HOME, STINT_NATS_URL, model keys and the like. By default this process's environment. */
  env?: NodeJS.ProcessEnv;
  /** Your own models, by the `provider/id` that a run names. Without `costCents` a model's cost is unknown. */
  models?: Record<string, Pick<Model, "reply"> & Partial<Model>>;
  /** Your own tools. One with a built-in tool's name takes its place. */
  tools?: readonly Tool[];
  /** The HTTP API's port. By default any free one. */
  port?: number;
  /** Runs at work at once in this process. */
  maxRuns?: number;
  log?: Log;
}

export type RunOptions = Omit<StartRun, "workspace"> & { workspace?: string };

/** Starts every service inside this program. It resumes the runs that an earlier start left unfinished. */
export async function startStint(options: StintOptions = {}): Promise<Stint> {
  const { env, log, port = 0, maxRuns, tools: own = [] } = options;
  const tools = [...builtInTools.filter(({ name }) => !own.some((tool) => tool.name === name)), ...own];
  const models = Object.entries(options.models ?? {}).map(([name, model]): [string, Model] => [
    accepted(ModelName, name),
    { reply: (...call) => model.reply(...call), costCents: (usage) => model.costCents?.(usage) ?? null },
  ]);
  if (own.length + models.length > 0) refuseBackgroundServer(env);
  const runtime = await startRuntime({
    env,
    log,
    models: Object.fromEntries(models),
    api: { port },
    worker: { tools, maxRuns },
  });
  return new Stint(runtime, await Endings.open(runtime.platform));
}

/** Its worker would take this program's runs too, without the tools and models. */
function refuseBackgroundServer(env: NodeJS.ProcessEnv = process.env): void {
  const home = openHome(env.STINT_HOME);
  if (!registeredApis(home).some(({ background, pid }) => background && isAlive(pid))) return;
  const message = `The stint command's server is running in ${home.root}, and lacks your tools and models. Set another STINT_HOME, or run stint down.`;
  throw new StintError("conflict", "home_in_use", message);
}

/** Its first segment's ending would pass for the goal's. */
function refuseGoal(prompt: string): void {
  const { kind } = parseCommand(prompt);
  if (kind !== "goal" && kind !== "loop") return;
  const message = `A /${kind} has many runs. Start it with client.call("POST /v1/runs"), and follow GET /v1/goals/{goalId}/stream.`;
  throw new StintError("invalid", "prompt_is_goal", message);
}

export class Stint {
  /** The whole HTTP API, typed, with the owner's rights. */
  readonly client: StintClient;
  readonly #runtime: Runtime;
  readonly #platform: Platform;
  readonly #endings: Endings;

  constructor(runtime: Runtime, endings: Endings) {
    const { home } = runtime.platform;
    const url = registeredApis(home).find(({ pid }) => pid === process.pid)?.url ?? "";
    this.client = new StintClient({ url, token: ownerToken(home) });
    this.#runtime = runtime;
    this.#platform = runtime.platform;
    this.#endings = endings;
    void runtime.stopped.then(() => endings.stop());
  }

  /** Resolves once the work is stored: from then on it is done, whatever crashes. */
  async start(options: RunOptions): Promise<{ runId: string; spaceId: string }> {
    const request = accepted(StartRun, { workspace: DEFAULT_WORKSPACE, ...options });
    refuseGoal(request.prompt);
    const sent = await sendMessage(this.#platform, request);
    if (sent.outcome === "command") {
      const message = `The prompt was a command, and started no run. It gave: ${sent.text}`;
      throw new StintError("invalid", "prompt_is_command", message);
    }
    const { runId, spaceId, outcome } = sent;
    if (outcome !== "existed" && outcome !== "steered") this.#endings.of(runId).catch(() => {});
    return { runId, spaceId };
  }

  /** Starts a run, and gives the ending of its chain. */
  async run(options: RunOptions): Promise<Ending> {
    return this.wait((await this.start(options)).runId);
  }

  /** The ending of a run's chain, whenever it was started and whether or not it has ended. */
  async wait(runId: string): Promise<Ending> {
    if (this.#endings.knows(runId)) return this.#endings.of(runId);
    const { request, result } = (await this.#platform.entities.load(runEntity, runId)).context;
    if (!request) await findRun(this.#platform, runId);
    return result ?? this.#endings.of(runId);
  }

  /** Lets the steps under way finish, and leaves unfinished runs to the next start. */
  async stop(): Promise<void> {
    await this.#endings.stop();
    await this.#runtime.stop();
  }
}

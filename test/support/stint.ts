import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { ownerToken, registeredApis } from "../../infra/local/api-registry.ts";
import { newId } from "../../infra/new-id.ts";
import type { MessageOutcome, StartRun } from "../../schemas/api/runs.ts";
import type { StreamItem } from "../../schemas/api/stream.ts";
import type { StoredEvent } from "../../schemas/events/entities.ts";
import { type CloudEvent, EVENTS_STREAM } from "../../schemas/events/public.ts";
import { callerCredentials } from "../../schemas/provider-variables.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import { StintClient } from "../../services/edges/client/client.ts";
import { type Runtime, type RuntimeOptions, startRuntime } from "../../services/runtime.ts";
import { type Script, type ScriptedModelOptions, startScriptedModel } from "./scripted-model.ts";
import { startNats, startPostgres, type TestDatabase, type TestServer } from "./servers.ts";
import { removeFolder, temporaryFolder } from "./servers/test-server.ts";

export const call = (name: string, input: object = {}) => ({ calls: [{ name, input }] });
export const bash = (command: string) => call("bash", { command });

/** A model that calls a tool whenever it may, each time with other arguments. */
export const neverStops: Script = (request, index) =>
  request.toolChoice === "none" ? "Interim summary." : bash(`echo step ${index}`);

/** A promise that the test opens, to hold a scripted model or a tool at a known point. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers<void>();
  return { open: () => resolve(), opened: promise };
}

/** A scripted model that lasts as long as the current test. */
export async function scripted(script: Script, options?: ScriptedModelOptions) {
  const model = await startScriptedModel(script, options);
  onTestFinished(() => model.close());
  return model;
}

export function startedRun(outcome: MessageOutcome) {
  if (!("run" in outcome)) throw new Error(`The prompt was a ${outcome.outcome}, and started no run.`);
  return outcome;
}

interface StintOptions extends RuntimeOptions {
  /** Without Postgres, which is slow to start, all works but what reads the read models. */
  postgres?: boolean;
}

/** Stint in this process, on a real NATS server, for all the tests of a file. Each run gets its own workspace. */
export function useStint(options: StintOptions = {}) {
  const stint = new TestStint();
  beforeAll(() => stint.open(options));
  afterAll(() => stint.close());
  return stint;
}

export class TestStint {
  nats!: TestServer;
  postgres: TestDatabase | undefined;
  runtime!: Runtime;
  client!: StintClient;
  env!: NodeJS.ProcessEnv;
  #folder!: string;

  async open({ postgres, ...options }: StintOptions = {}) {
    this.#folder = realpathSync(temporaryFolder("test"));
    [this.nats, this.postgres] = await Promise.all([startNats(), postgres ? startPostgres() : undefined]);
    this.env = {
      PATH: process.env.PATH,
      HOME: this.newFolder(),
      STINT_HOME: this.newFolder(),
      STINT_NATS_URL: this.nats.url,
      STINT_DATABASE_URL: this.postgres?.url ?? `postgresql:///none?host=${this.newFolder()}`,
      ...options.env,
    };
    const except = [...(options.except ?? []), ...(postgres ? [] : ["projector", "presence-roster"])];
    this.runtime = await startRuntime({
      ...options,
      except,
      env: this.env,
      api: { port: 0, ...options.api },
      worker: { drainMs: 0, ...options.worker },
    });
    const { home } = this.runtime.platform;
    this.client = new StintClient({ url: registeredApis(home)[0]!.url, token: ownerToken(home) });
    return this;
  }

  async close() {
    await this.runtime?.stop();
    await Promise.all([this.nats?.stop(), this.postgres?.stop()]);
    removeFolder(this.#folder);
  }

  get platform() {
    return this.runtime.platform;
  }

  /** More services on the same store, for the current test. */
  async addServices(options: RuntimeOptions) {
    const runtime = await startRuntime({ ...options, env: this.env, worker: { drainMs: 0, ...options.worker } });
    onTestFinished(() => runtime.stop());
    return runtime;
  }

  newFolder() {
    const folder = join(this.#folder, newId("folder"));
    mkdirSync(folder);
    return folder;
  }

  /** What `stint config apply` does. */
  configure(workspace: string, settings: WorkspaceSettings, folder?: string) {
    return this.client.call("PUT /v1/workspaces/{workspace}/config", {
      params: { workspace },
      body: { settings, folder },
    });
  }

  /** Starts a run against a scripted model, and returns at once. */
  async start(script: Script, request: Partial<StartRun> = {}, modelOptions?: ScriptedModelOptions) {
    const model = await scripted(script, modelOptions);
    const body = {
      workspace: newId("ws"),
      prompt: "Do the task.",
      folder: this.newFolder(),
      inPlace: true,
      credentials: callerCredentials(model.env),
      ...request,
    };
    if (body.workspaceSettings) await this.configure(body.workspace, body.workspaceSettings, body.workspaceFolder);
    const started = startedRun(await this.client.call("POST /v1/runs", { body }));
    const { runId, spaceId } = started.run;
    return { ...body, runId, spaceId, model, started };
  }

  /** Starts a run and waits for its chain to end. */
  async run(...args: Parameters<TestStint["start"]>) {
    const started = await this.start(...args);
    return { ...started, ...(await this.wait(started.runId)) };
  }

  async wait(runId: string) {
    const items: StreamItem[] = [];
    const request = { params: { runId }, query: { follow: true } };
    for await (const item of this.client.stream("GET /v1/runs/{runId}/stream", request)) items.push(item);
    return { items, report: await this.show(runId) };
  }

  show(runId: string) {
    return this.client.call("GET /v1/runs/{runId}", { params: { runId } });
  }

  /** An entity's journal. */
  async events<Kind extends "run" | "space" = "run">(id: string, kind = "run" as Kind) {
    const events: StoredEvent<Kind>[] = [];
    for await (const commit of this.platform.journal.read({ kind, id })) events.push(...commit.events);
    return events;
  }

  /** What has been published for a workspace so far. */
  async published(workspace: string) {
    const events: (CloudEvent & { data: any })[] = [];
    for (let seq = 1; ;) {
      const query = { seq, next_by_subj: `stint.events.${workspace}.>` };
      const message = await this.platform.store.manager.streams.getMessage(EVENTS_STREAM, query);
      if (!message) return events;
      events.push(message.json());
      seq = message.seq + 1;
    }
  }
}

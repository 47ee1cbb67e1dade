import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { ProcessSupervisor } from "../../infra/processes/supervisor.ts";
import { type AgentLayer, RunSettings } from "../../schemas/settings/agent.ts";
import { builtInTools } from "../../services/worker/tools/built-in.ts";
import { callTool } from "../../services/worker/tools/call-tool.ts";
import type { CallContext, Tool } from "../../services/worker/tools/tool.ts";

interface Options extends Partial<Omit<CallContext, "settings">> {
  settings?: AgentLayer;
  tools?: readonly Tool[];
  files?: Record<string, string | Buffer>;
}

/** A working folder and all that `callTool` needs, removed when the test ends. */
export function toolBench({ settings, tools = builtInTools, files = {}, ...overrides }: Options = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "stint-tools-")));
  const workdir = join(root, "work");
  mkdirSync(workdir);
  const supervisor = new ProcessSupervisor({ storeId: root });
  onTestFinished(async () => {
    await supervisor.close();
    rmSync(root, { recursive: true });
  });

  const stop = new AbortController();
  const seen = { live: [] as string[], blobs: [] as Buffer[], watchdogHolds: 0 };
  const context: CallContext = {
    workdir,
    scratchDir: join(root, "scratch"),
    settings: RunSettings.parse({ model: "test/model", ...settings }),
    maxResultChars: Infinity,
    signal: stop.signal,
    env: {},
    secrets: [],
    processes: supervisor.scope({ rootRunId: "run", runId: "run", epoch: 1 }),
    onOutput: (text) => seen.live.push(text),
    holdWatchdog: () => {
      seen.watchdogHolds++;
      return () => seen.watchdogHolds--;
    },
    putBlob: async (bytes) => `blob-${seen.blobs.push(Buffer.from(bytes))}`,
    ...overrides,
  };

  const path = (name: string) => join(workdir, name);
  const put = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  };
  for (const [name, content] of Object.entries(files)) put(name, content);

  return {
    root,
    context,
    supervisor,
    seen,
    path,
    put,
    get: (name: string, encoding: BufferEncoding = "utf8") => readFileSync(path(name), encoding),
    stop: () => stop.abort(),
    call: (name: string, input: Record<string, unknown> = {}) =>
      callTool(tools, { type: "toolCall", id: "call", name, input }, context),
  };
}

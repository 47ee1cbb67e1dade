// Writes this release's exports to test/fixtures/exports/VERSION. Run it once for a release: npm run fixtures
import { mkdirSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { exportLines } from "../infra/journal/export-file.ts";
import { version } from "../infra/version.ts";
import type { MessageOutcome, StartRun } from "../schemas/api/runs.ts";
import { callerCredentials } from "../schemas/provider-variables.ts";
import type { ExportRecord } from "../schemas/replay.ts";
import { repository } from "./support/repositories.ts";
import { type Script, startScriptedModel } from "./support/scripted-model.ts";
import { bash, call, startedRun, TestStint } from "./support/stint.ts";

const FOLDER = join(import.meta.dirname, "fixtures/exports", version);
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

const stint = await new TestStint().open();
const { client } = stint;
const expected: Record<string, object> = {};
let credentials: StartRun["credentials"];

async function record(runId: string, script: Script, start: () => Promise<MessageOutcome>) {
  const model = await startScriptedModel(script);
  credentials = callerCredentials(model.env);
  startedRun(await start());
  const { report } = await stint.wait(runId);
  await model.close();
  const records: ExportRecord[] = [];
  const anonymous = (key: string, value: unknown) => (key === "host" ? "host" : value);
  for await (const each of client.stream("GET /v1/runs/{runId}/export", { params: { runId } }))
    records.push(JSON.parse(JSON.stringify(each, anonymous)));
  await writeFile(join(FOLDER, `${runId}.stint.jsonl`), exportLines(records));
  expected[runId] = { status: report.status, turns: report.turns, requests: model.requests.length };
}

function run(runId: string, settings: StartRun["settings"]) {
  const files = { "notes.txt": "A line of notes.\n".repeat(300), "shot.png": Buffer.from(PNG, "base64") };
  const folder = repository(files, join(stint.newFolder(), "app"));
  const body = { runId, workspace: "fixtures", prompt: "Tidy the notes.", folder, settings };
  return () => client.call("POST /v1/runs", { body: { ...body, credentials } });
}

const readNotes = call("read", { path: "notes.txt" });

const longChain: Script = async ({ tools, toolChoice }, index) => {
  if (tools.length === 0 || toolChoice === "none") return "The notes are read.";
  const text = { 2: "Keep the first line.", 4: "/compact" }[index];
  if (text)
    await client.call("POST /v1/runs/{runId}/steer", { params: { runId: "chain" }, body: { text, credentials } });
  const special = [{ thinking: "First a look.", ...call("read", { path: "shot.png" }) }, { status: 529 }][index];
  return special ?? (index === 3 ? call("ctx_commit", { summary: "All lines are alike." }) : readNotes);
};

const delegating: Script = ({ messages, replies }) => {
  if (messages[0]!.text === "Count the lines.") return [bash("wc -l notes.txt"), "300."][replies]!;
  return [bash("git push"), call("task", { prompt: "Count the lines." }), bash("echo 300 > count"), "Done."][replies]!;
};

try {
  mkdirSync(FOLDER, { recursive: true });
  const tight = { max_turns: 5, turn_limit_restarts: 1, context_budget: 3500, keep_results: 1 };
  await record("chain", longChain, run("chain", { ...tight, tools: ["read", "ctx_commit"] }));
  await record("subagent", delegating, run("subagent", { tools: ["bash", "task"], guardrails: { gitPush: "deny" } }));
  await record("fork", [readNotes, { status: 401 }], () => {
    const body = { runId: "fork", turn: 3, prompt: "Look again.", model: "openai/local", credentials };
    return client.call("POST /v1/runs/{runId}/forks", { params: { runId: "chain" }, body });
  });
  writeFileSync(join(FOLDER, "expected.json"), `${JSON.stringify(expected, null, 2)}\n`);
} finally {
  await stint.close();
}

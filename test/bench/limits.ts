// A run of 10,000 turns on a small model, and commands that print 1 GB. Run it with --expose-gc.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { callerCredentials } from "../../schemas/provider-variables.ts";
import { type Script, startScriptedModel } from "../support/scripted-model.ts";
import { removeFolder, temporaryFolder } from "../support/servers/test-server.ts";
import { startBuiltStint } from "./built.ts";
import { median } from "./statistics.ts";

const [TURNS, WINDOW_TOKENS, SAMPLE_TURNS, MARK_TURNS] = [10_000, 32_000, 500, 2500];
const [home, folder] = [temporaryFolder("bench"), temporaryFolder("work")];
const stint = await startBuiltStint({ env: { PATH: process.env.PATH, STINT_HOME: home } });
writeFileSync(
  join(folder, "notes"),
  Array.from({ length: TURNS + 20 }, (_, line) => `Note ${line}: what the build said of it.\n`).join(""),
);
const megabytes = (bytes: number) => Math.round(bytes / 1e5) / 10;

async function run(script: Script, settings: object = {}) {
  const model = await startScriptedModel(script, { windowTokens: WINDOW_TOKENS, record: false });
  const all = { model: "openai/small", ctx_window: WINDOW_TOKENS, max_turns: 0, ...settings };
  const ending = await stint.run({
    prompt: "Work.",
    folder,
    inPlace: true,
    settings: all,
    credentials: callerCredentials(model.env),
  });
  await model.close();
  if (ending.status !== "completed" || model.rejected.length > 0)
    throw new Error(JSON.stringify([ending, model.rejected]));
  return ending;
}

async function longRun() {
  const times: number[] = [];
  const marks: { turn: number; heapMB: number; journalMB?: number }[] = [];
  let [turn, largest, firstPruning] = [0, 0, 0];
  const { runId } = await run(({ tools, inputTokens }) => {
    if (tools.length === 0) return "A summary of the notes so far.";
    times.push(performance.now());
    if (inputTokens < largest) firstPruning ||= turn;
    largest = Math.max(largest, inputTokens);
    if (++turn % MARK_TURNS === 0) {
      globalThis.gc!();
      marks.push({ turn, heapMB: megabytes(process.memoryUsage().heapUsed) });
    }
    return turn < TURNS
      ? { text: `Reading note ${turn}.`, calls: [{ name: "read", input: { path: "notes", offset: turn, limit: 20 } }] }
      : "Done.";
  });
  let [bytes, turns] = [0, 0];
  for await (const event of stint.client.stream("GET /v1/runs/{runId}/events", { params: { runId }, query: {} })) {
    bytes += JSON.stringify(event).length;
    const mark = event.type === "model.replied" && ++turns % MARK_TURNS === 0 && marks[turns / MARK_TURNS - 1];
    if (mark) mark.journalMB = megabytes(bytes);
  }
  const msPerTurn = (from: number) => (times[from + SAMPLE_TURNS]! - times[from]!) / SAMPLE_TURNS;
  console.table(marks);
  console.log({
    largestRequestTokens: largest,
    firstPruning,
    msAfterFirstPruning: msPerTurn(firstPruning),
    msAtTheEnd: msPerTurn(TURNS - SAMPLE_TURNS - 2),
  });
}

async function hugeOutput(command: string) {
  globalThis.gc!();
  const before = process.memoryUsage.rss();
  let [peak, isPrinting] = [before, true];
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 10);
  const printing = run([{ calls: [{ name: "bash", input: { command } }] }, "Done."]).finally(
    () => (isPrinting = false),
  );
  const otherRunsMs: number[] = [];
  for (let start = performance.now(); isPrinting; start = performance.now()) {
    await run(["Done."]);
    otherRunsMs.push(performance.now() - start);
  }
  await printing;
  clearInterval(sampler);
  console.log({
    command,
    addedMB: megabytes(peak - before),
    otherRuns: otherRunsMs.length,
    medianMs: median(otherRunsMs),
    slowestMs: Math.max(...otherRunsMs),
  });
}

try {
  await longRun();
  await hugeOutput("yes 'a line of build output' | head -c 1000000000");
  await hugeOutput("head -c 1000000000 /dev/zero | tr '\\0' x");
} finally {
  await stint.stop();
  for (const each of [home, folder]) removeFolder(each);
}

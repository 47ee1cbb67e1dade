// Times the replay of a long run, the request digest and a checkpoint: node test/bench/replay.ts [TURNS] [FILES]
import { readFileSync, statSync } from "node:fs";
import { loadavg } from "node:os";
import { join } from "node:path";
import { execaNode } from "execa";
import type { Message } from "../../schemas/conversation.ts";
import { cliPath } from "../support/cli.ts";
import { git, repository, write } from "../support/repositories.ts";
import { removeFolder, temporaryFolder } from "../support/servers/test-server.ts";
import { built, defineTool, startBuiltStint, z } from "./built.ts";
import { modelStep, toolStep } from "./workload.ts";

const { RequestDigests } = await built<typeof import("../../machines/replay/digest.ts")>("machines/replay/digest");
const { takeCheckpoint } =
  await built<typeof import("../../infra/worktrees/checkpoint.ts")>("infra/worktrees/checkpoint");
const { createWorktree } = await built<typeof import("../../infra/worktrees/create.ts")>("infra/worktrees/create");

const [turns = 10_000, fileCount = 5000] = process.argv.slice(2).map(Number);
const base = temporaryFolder("bench");

/** Of this process, which is the server and its client, and of the children that have ended. It needs Linux. */
function cpuMs() {
  const { user, system } = process.cpuUsage();
  const [childUser, childSystem] = readFileSync("/proc/self/stat", "utf8").split(") ")[1]!.split(" ").slice(13, 15);
  return (user + system) / 1000 + (Number(childUser) + Number(childSystem)) * 10;
}

async function measure(name: string, rounds: number, work: (round: number) => unknown) {
  const [times, cpuBefore] = [new Array<number>(), cpuMs()];
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    await work(round);
    times.push(performance.now() - start);
  }
  const cpu = (cpuMs() - cpuBefore) / rounds;
  times.sort((one, other) => one - other);
  console.log(
    `${name}: median ${times[rounds >> 1]!.toFixed(0)} ms, least ${times[0]!.toFixed(0)} ms, CPU ${cpu.toFixed(0)} ms`,
  );
}

/** Each turn adds 1,400 bytes, and the context is pruned and summarised as it would be in a window of 200,000 tokens. */
async function measureReplay() {
  let turn = 0;
  const input = z.object({ turn: z.number() });
  const stint = await startBuiltStint({
    env: { PATH: process.env.PATH, STINT_HOME: join(base, "home") },
    tools: [defineTool({ name: "effect", description: "Has an effect.", input, readOnly: false, run: toolStep })],
    models: {
      "bench/step": {
        async reply({ tools }) {
          const { text, call } = await modelStep(tools.length > 0 ? ++turn : 0, 0);
          const calls = tools.length > 0 && turn < turns ? [{ type: "toolCall", ...call } as const] : [];
          return { parts: [{ type: "text", text }, ...calls], usage: undefined, truncated: false };
        },
        costCents: () => 1,
      },
    },
  });
  try {
    const settings = { model: "bench/step", tools: ["effect"], max_turns: 0, ctx_window: 200_000 };
    const { runId, total } = await stint.run({ prompt: "Work.", folder: base, inPlace: true, settings });
    if (total.turns !== turns) throw new Error(`The run took ${total.turns} turns.`);
    const { client } = stint;
    // The read models must have caught up, or they would share the processor with what is measured.
    await client.call("GET /v1/runs", { query: { limit: 1 } });

    const params = { runId };
    const timeline = () => client.call("GET /v1/runs/{runId}/timeline", { params, query: {} });
    await measure("first 500 turns of the timeline", 1, () =>
      client.call("GET /v1/runs/{runId}/timeline", { params, query: { to: 500 } }),
    );
    await measure(`timeline of all ${turns} turns, the first time`, 1, timeline);
    await measure("timeline again", 5, timeline);
    await measure("one turn", 20, (round) =>
      client.call("GET /v1/runs/{runId}/turns/{turn}", { params: { runId, turn: 1 + ((round * 7919) % turns) } }),
    );
    await measure("verification", 3, async () => {
      const { difference } = await client.call("GET /v1/runs/{runId}/verification", { params });
      if (difference) throw new Error(difference.what);
    });

    const file = join(base, "run.jsonl");
    const env = { STINT_URL: client.endpoint.url, STINT_TOKEN: client.endpoint.token };
    const cli = (...args: string[]) => execaNode(cliPath, args, { env, extendEnv: false, nodeOptions: [] });
    await measure("stint export", 1, () => cli("export", runId, "--output", file));
    await measure(`stint replay FILE, of ${Math.round(statSync(file).size / 1e6)} MB`, 3, () => cli("replay", file));
  } finally {
    await stint.stop();
  }
}

/** The context holds 400 turns before it is cut back, however long the run is. */
function measureDigest() {
  const frame = { model: "bench/step", system: "", tools: [], toolChoice: "auto" } as const;
  const [digests, spentMs] = [new RequestDigests(), new Array<number>()];
  let messages: Message[] = [];
  for (let turn = 0; turn < turns; turn++) {
    const parts = [{ type: "text", text: toolStep().slice(0, 400) } as const];
    const result = { role: "tool", callId: `${turn}`, name: "effect", output: toolStep(), isError: false } as const;
    messages = [...messages.slice(messages.length < 800 ? 0 : 400), { role: "assistant", model: "", parts }, result];
    const start = performance.now();
    digests.of({ ...frame, messages });
    spentMs.push(performance.now() - start);
  }
  const medianUs = (all: number[]) => (all.sort((one, other) => one - other)[all.length >> 1]! * 1000).toFixed(1);
  console.log(`digest: ${medianUs(spentMs.slice(0, 100))} µs at first, ${medianUs(spentMs.slice(-100))} µs at the end`);
}

async function measureCheckpoint() {
  const files = Array.from({ length: fileCount }, (_, at) => [`d${at % 100}/f${at}.ts`, toolStep()] as const);
  const source = repository(Object.fromEntries(files), join(base, "app"));
  git(source, "gc", "--quiet");
  const dir = join(base, "space");
  const { root } = await createWorktree({ dir, stintHome: base, repositories: [{ source, at: "workingTree" }] });
  await measure(`git status of ${fileCount} files, for comparison`, 21, () => git(root, "status", "--short"));
  await measure("checkpoint with no change", 21, () => takeCheckpoint(dir));
  await measure("checkpoint with 3 files changed", 21, (round) => {
    write(root, { "d1/f1.ts": toolStep(), "d2/f2.ts": toolStep(), [`d3/new${round}.ts`]: toolStep() });
    return takeCheckpoint(dir);
  });
}

try {
  await measureCheckpoint();
  measureDigest();
  await measureReplay();
  console.log(`The load average was ${loadavg()[0]!.toFixed(1)}.`);
} finally {
  removeFolder(base);
}

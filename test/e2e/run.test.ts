import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { useCli } from "../support/cli.ts";
import type { Script } from "../support/scripted-model.ts";
import { bash, gate, neverStops, scripted } from "../support/stint.ts";

const cli = useCli({ seeded: true });

async function start(script: Script, args: string[], options: { input?: string; cwd?: string } = {}) {
  const model = await scripted(script);
  return { model, command: cli.stint(["run", "--in-place", ...args], { ...options, env: model.env }) };
}

async function run(...given: Parameters<typeof start>) {
  const { model, command } = await start(...given);
  const { exitCode, stdout, stderr } = await command;
  return { model, exitCode, stdout, stderr };
}

/** Starts a run whose model does not answer until it is released. */
async function startHeld(args: string[]) {
  const [asked, released] = [gate(), gate()];
  const started = await start(async () => {
    asked.open();
    await released.opened;
    return "Released.";
  }, args);
  await asked.opened;
  return { ...started, release: released.open };
}

const jsonLines = (text: string) => text.split("\n").map((line) => JSON.parse(line));

test("a model that never stops gives three runs, nine turns, one finale and exit code 3", async () => {
  const args = ["--max-turns", "3", "--restarts", "2", "--id", "endless", "Count for ever."];
  const { exitCode, stdout, stderr, model } = await run(neverStops, args);

  expect({ exitCode, stdout }).toEqual({ exitCode: 3, stdout: "Interim summary." });
  expect(model.requests.map(({ toolChoice }) => toolChoice)).toEqual([...Array(9).fill("auto"), "none"]);
  expect(stderr).toMatch(/model +anthropic\/.*limits +3 turns, 2 restarts.*sandbox .*folder .*> bash echo step 0/s);
  expect(stderr).toContain("endless turn_limit: 2 restarts, 9 turns");
  expect(stderr).toContain("stint run --space");
  expect(stderr).not.toContain("\x1b");

  const [listed, shown, waited, events, logs] = await Promise.all([
    cli.json(["ls"]),
    cli.json(["show", "endless"]),
    cli.stint(["wait", "endless", "--json"]),
    cli.stint(["events", "endless", "--json"]),
    cli.stint(["logs", "endless"]),
  ]);
  expect(listed.map((each: any) => each.runId)).toContain("endless");
  expect(shown).toMatchObject({ status: "turn_limit", turns: 9, restarts: 2, runs: { length: 3 } });
  expect([waited.exitCode, JSON.parse(waited.stdout)]).toEqual([3, shown]);
  expect(logs.stdout).toMatch(/step 0.*endless-r1.*step 8.*Interim summary\./s);
  const journal = jsonLines(events.stdout);
  expect(journal.map(({ type }) => type)).toEqual(expect.arrayContaining(["run.restarted", "AgentRunCompleted"]));
  for (const event of journal) expect(Object.keys(event)).toEqual(expect.arrayContaining(["id", "type", "at", "data"]));
});

test("--json prints one object and nothing else, for work done in the current folder", async () => {
  const usage = { inputTokens: 100, outputTokens: 10, cacheReadTokens: 40, cacheWriteTokens: 0 };
  const script = [
    { ...bash("echo made > made.txt"), usage },
    { text: "Done.", usage },
  ];
  const { exitCode, stdout } = await run(script, ["--json", "Make a file."]);

  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    runId: expect.any(String),
    spaceId: expect.any(String),
    status: "completed",
    answer: "Done.",
    turns: 2,
    restarts: 0,
    usage: { inputTokens: 200, outputTokens: 20, cacheReadTokens: 80, cacheWriteTokens: 0 },
    costCents: expect.any(Number),
    liveness: "completed",
    errorFamily: null,
    error: null,
    workdir: cli.cwd,
  });
  expect(readFileSync(join(cli.cwd, "made.txt"), "utf8")).toBe("made\n");
});

test.each([
  { ending: "an error", reply: { status: 401 }, args: [], exitCode: 1, status: "error" },
  { ending: "the cost cap", reply: bash("true"), args: ["--max-cost", "0.0001"], exitCode: 3, status: "budget_limit" },
  { ending: "no answer", reply: {}, args: [], exitCode: 4, status: "completed" },
])("a run that ends with $ending exits with $exitCode", async ({ reply, args, exitCode, status }) => {
  const result = await run([reply], [...args, "--json", "Work."]);
  expect([result.exitCode, JSON.parse(result.stdout).status]).toEqual([exitCode, status]);
});

test.each([[["-"]], [[]]])("with the arguments %j the prompt comes from standard input", async (args) => {
  const { stdout, model } = await run(["Read."], args, { input: "Line one.\nLine two 🙂" });
  expect(stdout).toBe("Read.");
  expect(model.requests[0]!.last.text).toContain("Line one.\nLine two 🙂");
});

test("--detach returns at once, and the same --id starts no second run", async () => {
  const args = ["--id", "once", "--detach", "--json", "Work."];
  const { command, model, release } = await startHeld(args);
  expect(JSON.parse((await command).stdout)).toMatchObject({ runId: "once", answer: null });

  const again = await run(["Another."], args);
  release();

  expect(again.stderr).toContain("exists already");
  expect(await cli.stint(["wait", "once"])).toMatchObject({ exitCode: 0, stdout: "Released." });
  expect([model.requests.length, again.model.requests.length]).toEqual([1, 0]);
});

test.each(["SIGINT", "SIGTERM"] as const)("%s stops the chain and says how to go on", async (signal) => {
  const { command } = await startHeld(["--json", "Work."]);
  command.kill(signal);

  const { exitCode, stdout, stderr } = await command;
  const { status, spaceId } = JSON.parse(stdout);
  expect([exitCode, status]).toEqual([130, "cancelled"]);
  expect(stderr).toContain(`stint run --space ${spaceId} "continue"`);
});

test("a hang-up, or leaving logs, only detaches", async () => {
  const asked = gate();
  const released = gate();
  const script: Script = async (_request, index) => {
    if (index === 0) return bash("true");
    asked.open();
    await released.opened;
    return "Released.";
  };
  const { command } = await start(script, ["--id", "left", "Work."]);
  await asked.opened;
  const logs = cli.stint(["logs", "-f", "left"]);
  logs.stdout.once("data", () => logs.kill("SIGINT"));
  command.kill("SIGHUP");
  await Promise.all([command, logs]);
  released.open();

  expect(await cli.stint(["wait", "left"])).toMatchObject({ exitCode: 0, stdout: "Released." });
});

test("stint.yaml is found from a subfolder, and a change to it counts at the next run", async () => {
  const root = cli.newFolder();
  const cwd = join(root, "src");
  mkdirSync(cwd);
  await execa("git", ["init", "--quiet", root]);
  expect((await cli.stint(["init"], { cwd })).stdout).toContain(join(root, "stint.yaml"));
  expect((await run(["Hi."], ["--agent", "coder", "Work."], { cwd })).stderr).toContain("200 turns, 2 restarts");

  writeFileSync(join(root, "stint.yaml"), "agents:\n  coder: { max_turns: 7, system_prompt: Be brief. }\n");
  const { stderr, model } = await run(["Hi."], ["--agent", "coder", "Work."], { cwd });

  expect(stderr).toContain("7 turns, 0 restarts");
  expect(model.requests[0]!.system).toContain("Be brief.");
  expect((await cli.stint(["init"], { cwd })).exitCode).toBe(2);
});

test("escape sequences from a tool do not reach the terminal", async () => {
  const { stderr } = await run([{ text: "\x1b]0;title\x07plain", ...bash("printf '\\033[2Jout'") }, "Done."], ["Go."]);
  expect(stderr).toMatch(/plain.*out/s);
  expect(stderr).not.toContain("\x1b");
});

test("an unknown run is a usage error", async () => {
  expect(await cli.stint(["wait", "nope"])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("stint ls") });
});

test("doctor finds the embedded servers healthy", async () => {
  const { checks } = await cli.json(["doctor"]);
  expect(checks).toEqual(
    expect.arrayContaining(["nats", "postgres"].map((name) => expect.objectContaining({ name, state: "ok" }))),
  );
});

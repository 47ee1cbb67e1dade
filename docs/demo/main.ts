// npm run demo [-- --model provider/id]
// An agent mends a failing test, runs out of turns, and is continued. All of it happens in a temporary folder.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { styleText } from "node:util";
import { Command } from "commander";
import { execa } from "execa";
import { startScriptedModel } from "../../test/support/scripted-model.ts";
import { playModel, TEST_COMMAND } from "./script.ts";

const RUN_ID = "demo";
const TASK = `The test fails (${TEST_COMMAND}). Fix median.js, and check that it passes.`;
const EVENTS_MS = 30_000;

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const heading = (text: string) => console.log(`\n${styleText("bold", text)}`);

const { model } = new Command("npm run demo --")
  .option("--model <provider/id>", "a real model in place of the scripted one; its key comes from the environment")
  .parse()
  .opts<{ model?: string }>();

const folder = mkdtempSync(join(tmpdir(), "stint-demo-"));
const repository = join(folder, "median");
const scripted = model ? undefined : await startScriptedModel(playModel);

// The demo must not reach a Stint that is already set up here, nor git through a hook's variables.
const isForeign = scripted ? /^(STINT_(?!NATS_SERVER)|GIT_|ANTHROPIC_|OPENAI_)/ : /^(STINT_(?!NATS_SERVER)|GIT_)/;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !isForeign.test(name))),
  ...scripted?.env,
  STINT_HOME: join(folder, "home"),
};
const interrupted = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupted.abort());

const quietly = execa({ cwd: repository, env, extendEnv: false, stdin: "ignore" });
const visibly = quietly({ stdout: "inherit", stderr: "inherit", reject: false, cancelSignal: interrupted.signal });
const stint = [process.execPath, here("../../dist/services/edges/cli/main.js")];

try {
  process.exitCode = await demo();
} finally {
  await quietly({ reject: false })`${stint} down`;
  await scripted?.close();
  rmSync(folder, { recursive: true, force: true });
}

async function demo(): Promise<number> {
  await createRepository();
  console.log(
    scripted
      ? "The model is SCRIPTED: a local endpoint plays its replies, so no key is needed. All else is real.\n" +
          "For a real model: npm run demo -- --model provider/id"
      : `The model is ${model}.`,
  );

  heading("1. A small repository has a failing test");
  await testPasses();

  heading("2. An agent gets three turns a run to mend it");
  const options = ["--model", model ?? "openai/scripted", "--max-turns", "3", "--restarts", "3", "--id", RUN_ID];
  console.log(`$ stint run --in-place ${options.join(" ")} "${TASK}"`);
  const { exitCode = 1 } = await visibly`${stint} run --in-place ${options} ${TASK}`;
  if (interrupted.signal.aborted) {
    await quietly({ reject: false })`${stint} stop ${RUN_ID}`;
    return 130;
  }
  const endedAtLimit = exitCode === 3;
  if (exitCode !== 0 && !endedAtLimit) return exitCode;

  heading("3. The change, and the test again");
  await visibly`git --no-pager diff`;
  const passes = await testPasses();

  heading("4. The events, as another service receives them from NATS (docs/examples/consumer.mjs)");
  const arrived = await showEvents();
  return passes && arrived ? exitCode : 1;
}

async function createRepository() {
  cpSync(here("repository"), repository, { recursive: true });
  await quietly`git init --quiet`;
  await quietly`git add .`;
}

async function testPasses() {
  console.log(`$ ${TEST_COMMAND}`);
  return !(await visibly`${process.execPath} median.test.js`).failed;
}

async function showEvents() {
  const access = JSON.parse((await quietly`${stint} env --json`).stdout);
  const consumer = visibly({ env: { ...env, ...access }, timeout: EVENTS_MS });
  return !(await consumer`${process.execPath} ${here("../examples/consumer.mjs")} --until-settled`).failed;
}

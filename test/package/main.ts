// Installs Stint outside the checkout, from `npm pack` and from a git URL, and uses it as a new user would.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { findNatsServer } from "../../infra/local/nats-binary.ts";
import { silentLog } from "../../infra/log.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { removeFolder, temporaryFolder } from "../support/servers/test-server.ts";

const checkout = resolve(import.meta.dirname, "../..");
const scratch = realpathSync(temporaryFolder("package"));

/** Each gives what `npm install` takes. */
const sources: Record<string, () => Promise<string>> = {
  async pack() {
    const { stdout } = await execa("npm", ["pack", "--silent", "--pack-destination", scratch], { cwd: checkout });
    return join(scratch, stdout.split("\n").at(-1)!);
  },
  /** A repository of the files as they are now, so that a change is checked before it is committed. */
  async git() {
    const repository = join(scratch, "repository");
    const { stdout } = await execa({ cwd: checkout })`git ls-files -z --cached --others --exclude-standard`;
    for (const file of stdout.split("\0").filter((each) => each && existsSync(join(checkout, each))))
      cpSync(join(checkout, file), join(repository, file));
    const git = execa({ cwd: repository });
    await git`git init --quiet`;
    await git`git add --all`;
    await git`git -c user.name=Test -c user.email=test@example.com commit --quiet --message Package`;
    return `git+${pathToFileURL(repository).href}`;
  },
};

async function install(name: string, source: string) {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ private: true, type: "module" }));
  await execa({ cwd })`npm install --no-audit --no-fund --prefer-offline ${source} @types/node@20`;
  const home = join(scratch, `${name}-home`);
  mkdirSync(home);
  const env = { PATH: process.env.PATH, HOME: home, STINT_NATS_SERVER: await findNatsServer(silentLog) };
  return { cwd, run: execa({ cwd, env, extendEnv: false, input: "" }), stint: join(cwd, "node_modules/.bin/stint") };
}

type Installed = Awaited<ReturnType<typeof install>>;

async function runsAnAgent({ cwd, run, stint }: Installed) {
  const work = join(cwd, "work");
  mkdirSync(work);
  const model = await startScriptedModel([
    { calls: [{ name: "bash", input: { command: "echo made > result.txt" } }] },
    { calls: [{ name: "search", input: { pattern: "made" } }] },
    "Done.",
  ]);
  try {
    const { stdout } = await run(stint, ["run", "Make a file.", "--json"], { cwd: work, env: model.env });
    const { runId, status, answer, workdir } = JSON.parse(stdout);
    assert.deepEqual({ status, answer }, { status: "completed", answer: "Done." });
    assert.equal(readFileSync(join(workdir, "result.txt"), "utf8"), "made\n");
    assert.match((await run`${stint} events ${runId} --json`).stdout, /result\.txt:1/);
    assert.match((await run`${stint} ls --all --json`).stdout, new RegExp(runId));
  } finally {
    await model.close();
  }
}

async function servesTheConsole({ run, stint }: Installed) {
  const { url } = JSON.parse((await run`${stint} ui --json`).stdout);
  const page = await (await fetch(url)).text();
  const assets = page.match(/\/assets\/[^"]+/g) ?? [];
  assert.ok(
    assets.some((path) => path.endsWith(".js")),
    `The console's page names no script: ${page}`,
  );
  for (const path of assets) assert.equal((await fetch(new URL(path, url))).status, 200, path);
}

async function runsTheLibraryExample({ cwd, run }: Installed) {
  cpSync(join(checkout, "docs/examples/library.mjs"), join(cwd, "library.mjs"));
  assert.equal((await run`node library.mjs`).stdout, "completed: Ordered a gear.");
  const inTheServersHome = 'import { startStint } from "stint"; await startStint({ models: { "a/b": {} } });';
  await assert.rejects(run`node --input-type=module --eval ${inTheServersHome}`, /Set another STINT_HOME/);
}

const TYPED_PROGRAM = `
import { defineTool, startStint, z } from "stint";
import { StintClient } from "stint/client";

const input = z.object({ part: z.string() });
const order = defineTool({ name: "order", description: "", input, readOnly: true, run: ({ part }) => part });
const { answer } = await (await startStint({ tools: [order] })).run({ prompt: "Order a gear." });
// @ts-expect-error An answer is text, which a type that had decayed to any would not show.
answer satisfies number;
// @ts-expect-error There is no such route.
await new StintClient({ url: "", token: "" }).call("GET /v1/nothing", {});
`;

async function hasTypes({ cwd, run }: Installed) {
  writeFileSync(join(cwd, "typed.ts"), TYPED_PROGRAM);
  const tsc = join(checkout, "node_modules/.bin/tsc");
  await run`${tsc} typed.ts --noEmit --strict --skipLibCheck --module nodenext --target es2026 --types node`;
}

const chosen = process.argv.slice(2);
try {
  for (const name of chosen.length > 0 ? chosen : Object.keys(sources)) {
    const source = sources[name] ?? assert.fail(`There is no source "${name}". Give pack or git.`);
    const installed = await install(name, await source());
    try {
      for (const check of [runsAnAgent, servesTheConsole, runsTheLibraryExample, hasTypes]) {
        await check(installed);
        console.log(`from ${name}: ${check.name}`);
      }
    } finally {
      await installed.run`${installed.stint} down`;
    }
  }
} finally {
  removeFolder(scratch);
}

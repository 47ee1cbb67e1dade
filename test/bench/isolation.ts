// Times a space's copy against git clone, and a sandboxed command against a bare one: node test/bench/isolation.ts [FILES]
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { preparePolicy } from "../../infra/sandbox/prepare.ts";
import { probeSandbox } from "../../infra/sandbox/probe.ts";
import { wrap } from "../../infra/sandbox/wrap.ts";
import { applyWorktree } from "../../infra/worktrees/apply.ts";
import { createWorktree } from "../../infra/worktrees/create.ts";
import { diffWorktree } from "../../infra/worktrees/diff.ts";

const fileCount = Number(process.argv[2] ?? 5000);
const base = realpathSync(mkdtempSync(join(tmpdir(), "stint-bench-")));
const [source, stintHome] = [join(base, "app"), join(base, "home")];
const git = (...args: string[]) =>
  execFileSync("git", ["-c", "user.name=B", "-c", "user.email=b@example.com", "-c", "gc.auto=0", ...args], {
    cwd: source,
  });

function writeFiles(folder: string, count: number, version: number) {
  for (let at = 0; at < count; at++) {
    mkdirSync(join(folder, `d${at % 100}`), { recursive: true });
    const lines = Array.from({ length: 60 }, (_, line) => `export const v${line} = ${(at + version) * line * 7919};\n`);
    writeFileSync(join(folder, `d${at % 100}`, `f${at}.ts`), lines.join(""));
  }
}

/** The tasks take turns, so that other load on the machine weighs on all alike. */
async function compare(rounds: number, tasks: Record<string, (round: number) => unknown>) {
  const samples = Object.entries(tasks).map(([name, task]) => ({ name, task, times: new Array<number>() }));
  for (let round = 0; round < rounds; round++) {
    for (const { task, times } of samples) {
      const start = performance.now();
      await task(round);
      times.push(performance.now() - start);
    }
  }
  for (const { name, times } of samples) {
    times.sort((one, other) => one - other);
    console.log(`${name}: median ${times[rounds >> 1]!.toFixed(1)} ms, least ${times[0]!.toFixed(1)} ms`);
  }
}

try {
  mkdirSync(stintHome);
  writeFiles(source, fileCount, 0);
  for (const args of ["init -q", "add --all", "commit -qm Start", "gc -q"]) git(...args.split(" "));

  const create = (round: number) =>
    createWorktree({ dir: join(stintHome, `${round}`), stintHome, repositories: [{ source, at: "workingTree" }] });
  await compare(7, {
    "git clone": (round) => git("clone", "-q", source, join(base, `local${round}`)),
    "git clone --no-local": (round) => git("clone", "-q", "--no-local", source, join(base, `full${round}`)),
    [`worktree of ${fileCount} files`]: create,
  });
  const { root, backend } = await create(0);
  writeFiles(root, fileCount / 100, 1);
  await compare(3, { [`diff of 1% (${backend})`]: () => diffWorktree(join(stintHome, "0")) });
  await compare(1, { "apply of 1%": () => applyWorktree(join(stintHome, "0")) });

  const sandbox = await probeSandbox();
  const own = { home: join(stintHome, "h"), temp: join(stintHome, "t"), scratch: join(stintHome, "s") };
  const request = { ...own, root, readOnly: false, hidden: [stintHome, source], network: true };
  const policy = preparePolicy(request);
  const command = { file: "bash", args: ["-c", "true"], cwd: root };
  // With a socket as its input, bash takes itself for a remote shell and reads ~/.bashrc.
  const run = ({ file, args }: { file: string; args: string[] }) =>
    execFileSync(file, args, { cwd: root, stdio: "ignore", env: { PATH: process.env.PATH } });
  await compare(200, {
    "bare command": () => run(command),
    [`in ${sandbox.kind}, ${policy.rules.length} rules`]: () => run(wrap(sandbox, command, policy)),
    "preparing the policy": () => preparePolicy(request),
  });
} finally {
  rmSync(base, { recursive: true, force: true });
}

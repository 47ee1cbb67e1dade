import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { runCommand } from "../../../services/worker/tools/run-command.ts";
import { defineTool } from "../../../services/worker/tools/tool.ts";
import { isRunning, pidsIn } from "../../support/processes.ts";
import { toolBench } from "../../support/tools.ts";
import { soon } from "../../support/waiting.ts";

const bash = (command: string, options?: Parameters<typeof toolBench>[0]) =>
  toolBench(options).call("bash", { command });

test("output and errors come in order, with the exit code", async () => {
  expect(await bash("echo 1; echo 2 >&2; echo 3 >/dev/stderr; echo 4 | tee /dev/stdout; exit 3")).toEqual({
    output: "1\n2\n3\n4\n4\n[exit code 3]",
    isError: true,
    exitCode: 3,
  });
});

test("a command runs in the working folder, with the run's variables", async () => {
  const { call, context } = toolBench({ env: { STINT_RUN_ID: "r1" } });
  expect((await call("bash", { command: "echo $PWD $STINT_RUN_ID" })).output).toBe(`${context.workdir} r1\n`);
});

test.each([
  { command: "cat; read line; echo done", output: "done\n" },
  { command: "sleep 600 & echo done", output: "done\n" },
  { command: "true", output: "(no output)" },
  { command: "kill -9 $$", output: "[exit code 137]" },
])("`$command` returns at once", async ({ command, output }) => {
  expect((await bash(command)).output).toBe(output);
});

test("a command that cannot start says why", async () => {
  const { call, context } = toolBench();
  expect((await call("bash", { command: `: ${"x".repeat(3_000_000)}` })).output).toMatch(/too long. Put it in a file/);
  rmSync(context.workdir, { recursive: true });
  expect((await call("bash", { command: "true" })).output).toContain(`${context.workdir} does not exist`);
});

describe("ending a command", () => {
  const stubborn = "trap '' TERM; echo pid $$; sleep 600 & echo pid $!; wait";

  test("a time-out ends it and its children", async () => {
    const result = await bash(stubborn, { settings: { timeout_seconds: 2 } });
    expect(result).toMatchObject({ exitCode: 124, isError: true });
    expect(result.output).toMatch(/\n\[timeout 2s: command interrupted, output incomplete\]$/);
    expect(pidsIn(result.output).map(isRunning)).toEqual([false, false]);
  });

  test("its own time-out comes before the setting, and what follows in it does not run", async () => {
    const { call, path } = toolBench();
    const result = await call("bash", { command: "sleep 600; touch later", timeout_seconds: 0.1 });
    expect(result.exitCode).toBe(124);
    expect(existsSync(path("later"))).toBe(false);
  });

  test("a stop gives the output so far, and until then the watchdog is held off", async () => {
    const { call, stop, seen } = toolBench();
    const running = call("bash", { command: stubborn });
    await vi.waitUntil(() => pidsIn(seen.live.join("")).length === 2, soon);
    expect(seen.watchdogHolds).toBe(1);
    stop();
    const { output } = await running;
    expect(output).toMatch(/^pid \d+\npid \d+\n\[interrupted/);
    await vi.waitUntil(() => seen.watchdogHolds === 0, soon);
    expect(pidsIn(output).map(isRunning)).toEqual([false, false]);
  });

  test("so does passing the limit on output", async () => {
    const flood = defineTool({
      name: "flood",
      description: "",
      input: z.object({}),
      readOnly: true,
      run: (_, context) =>
        runCommand({ file: "yes", args: [], cwd: "/", env: {} }, { timeoutSeconds: 60, maxOutputBytes: 5e6 }, context),
    });
    const result = await toolBench({ tools: [flood] }).call("flood");
    expect(result.output).toContain("[output limit 5000000 B: command interrupted, output incomplete]");
    expect(statSync(result.spillPath!).size).toBeLessThanOrEqual(5e6);
  });
});

describe("output", () => {
  const noisy = String.raw`printf '\033[31mred\033[0m\na\na\na\n'`;

  test("is reduced for the model and exact in the journal", async () => {
    const rawOutput = "\x1b[31mred\x1b[0m\na\na\na\n";
    expect(await bash(noisy)).toEqual({ output: "red\na [×3]\n", rawOutput, exitCode: 0, isError: false });
    expect((await bash(noisy, { settings: { reduce_output: false } })).output).toBe(rawOutput);
  });

  test("is reduced before it is cut", async () => {
    const { output } = await bash("yes a | head -20000; echo the error; yes b | head -20000");
    expect(output).toMatch(/^a \[×20000\]\nthe error\nb \[×20000\]\n/);
  });

  test("with a cut line can be read whole", async () => {
    const { call } = toolBench();
    const { output, spillPath } = await call("bash", { command: "printf %0500d 7" });
    expect(output).toContain("0… (+100 chars)\n");
    expect((await call("read", { path: spillPath })).output).toBe("7".padStart(500, "0"));
  });

  test("that is binary goes to a file, byte for byte", async () => {
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    const { output, spillPath } = await bash("cat data", { files: { data: bytes } });
    expect(output).toBe(`[binary output: 256 bytes]\n[full output: ${spillPath}]`);
    expect(readFileSync(spillPath!)).toEqual(bytes);
  });

  test("with a stray NUL or Latin-1 byte is still shown", async () => {
    const { output, spillPath } = await bash(String.raw`printf 'caf\351 a\0b'`);
    expect(output).toMatch(/^caf\uFFFD a␀b\n/);
    expect(readFileSync(spillPath!, "latin1")).toBe("café a\0b");
  });

  test("shows no secret, however it is split, and nor does its file", async () => {
    const command = String.raw`printf s3c; sleep 0.05; echo ret; seq 400000; printf 's3\033[1mcret s3cret'`;
    const result = await bash(command, { secrets: ["s3cret"] });
    const saved = readFileSync(result.spillPath!, "utf8");
    expect(result.output).toMatch(/^\[redacted\]\n1\n.*\n400000\n\[redacted\] \[redacted\]\n/s);
    expect(saved.startsWith("[redacted]\n1\n") && saved.endsWith(" [redacted]")).toBe(true);
    expect(JSON.stringify(result)).not.toContain("s3cret");
  });

  test.each(["yes", String.raw`tr '\0' x </dev/zero`])("of `%s` takes bounded memory", async (source) => {
    const bytes = 120_000_000;
    const used = () => process.memoryUsage().arrayBuffers + process.memoryUsage().heapUsed;
    const before = used();
    let peak = before;
    const sampler = setInterval(() => (peak = Math.max(peak, used())), 5);
    const result = await bash(`${source} 2>/dev/null | head -c ${bytes}`).finally(() => clearInterval(sampler));
    expect(result.output).toContain(` of ${bytes} characters`);
    expect(statSync(result.spillPath!).size).toBe(bytes);
    expect(peak - before).toBeLessThan(50e6);
  });
});

describe("a background command", () => {
  const fileOf = (output: string) => /\[output: (.+)\]/.exec(output)![1];

  test("writes to a file that the model can read, and ends with the chain", async () => {
    const { call, supervisor } = toolBench({ secrets: ["s3cret"], settings: { timeout_seconds: 0.01 } });
    const started = await call("bash", { command: "sleep 0.1; echo s3cret; echo pid $$; sleep 600", background: true });
    const log = async () => (await call("read", { path: fileOf(started.output) })).output;
    await expect.poll(log, soon).toMatch(/^\[redacted\]\npid \d+\n$/);
    const pids = pidsIn(await log());
    expect(pids.map(isRunning)).toEqual([true]);

    await supervisor.endChain("run");
    expect(pids.map(isRunning)).toEqual([false]);
    await expect.poll(log, soon).toContain("[exit code 143]");
  });

  test("can be ended as its result says", async () => {
    const { call } = toolBench();
    const { output } = await call("bash", { command: "sleep 600", background: true });
    await call("bash", { command: /`(touch .+)`/.exec(output)![1] });
    await expect.poll(() => readFileSync(fileOf(output)!, "utf8"), soon).toContain("[exit code 143]");
  });

  test("started with & can go on printing after its call", async () => {
    const { call, path, put } = toolBench();
    await call("bash", { command: "(until [ -e go ]; do sleep 0.02; done; seq 100000 && touch survived) &" });
    put("go", "");
    await expect.poll(() => existsSync(path("survived")), soon).toBe(true);
  });
});

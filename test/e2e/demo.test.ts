import { readdirSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { useCli } from "../support/cli.ts";
import { processes } from "../support/servers/local-home.ts";
import { bash, gate, scripted } from "../support/stint.ts";

const cli = useCli();

function startDemo(args: string[], env: object = {}) {
  const temporary = cli.newFolder();
  const demo = execa(process.execPath, ["docs/demo/main.ts", ...args], {
    env: { ...cli.env, ...env, TMPDIR: temporary },
    extendEnv: false,
    all: true,
    reject: false,
  });
  const leftBehind = () => [
    ...readdirSync(temporary),
    ...readdirSync(cli.env.STINT_HOME!),
    ...processes().filter(({ command }) => command.includes(temporary)),
  ];
  return { demo, leftBehind };
}

test("the demo shows a restart, a passing test and the events, and leaves nothing behind", async () => {
  const ownModel = await scripted(["The demo must not call this."]);
  const { demo, leftBehind } = startDemo([], ownModel.env);

  const { exitCode, stdout, stderr } = await demo;

  expect(exitCode, stderr).toBe(0);
  expect(stdout).toMatch(
    /SCRIPTED.*FAIL.*Fixed: .*\+.*a - b.*run\.restarted +demo .*AgentRunCompleted +demo +completed/s,
  );
  expect(stdout.split("Fixed: ")[1]).not.toContain("FAIL");
  expect(stderr).toContain("Continuing as demo-r1");
  expect(ownModel.requests).toEqual([]);
  expect(leftBehind()).toEqual([]);
});

test("with --model it calls that model with the caller's key, and cleans up when it is interrupted", async () => {
  const asked = gate();
  const model = await scripted((_request, index) => {
    if (index === 0) return bash("ls");
    asked.open();
    return { fault: "silence" };
  });
  const { demo, leftBehind } = startDemo(["--model", "anthropic/claude-haiku-4-5"], model.env);
  await Promise.race([asked.opened, demo]);
  demo.kill("SIGINT");

  const { exitCode, all } = await demo;

  expect(exitCode, all).toBe(130);
  expect(all).not.toContain("SCRIPTED");
  expect(model.requests[1]).toMatchObject({
    model: "claude-haiku-4-5",
    headers: { "x-api-key": model.env.ANTHROPIC_API_KEY },
    last: { text: expect.stringContaining("median.test.js") },
  });
  expect(leftBehind()).toEqual([]);
});

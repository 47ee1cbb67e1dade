import { writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useCli } from "../support/cli.ts";
import { onLoopback } from "../support/loopback.ts";
import { scripted, useStint } from "../support/stint.ts";

const stint = useStint();
const cli = useCli();

type Options = Parameters<typeof cli.stint>[1];

function onServer(args: string[], options: Options = {}) {
  const { url: STINT_URL, token: STINT_TOKEN } = stint.client.endpoint;
  return cli.stint(args, { ...options, env: { STINT_URL, STINT_TOKEN, ...options.env } });
}

const oneLine = (exitCode: number, words: RegExp) => ({
  exitCode,
  stdout: "",
  stderr: expect.stringMatching(new RegExp(`^stint: .*${words.source}.*$`)),
});

test.each([
  { fault: "no key", args: ["Go."], words: /no model key.*ANTHROPIC_API_KEY/ },
  { fault: "no key for the model", args: ["--model", "anthropic/claude-x", "Go."], words: /Set ANTHROPIC_API_KEY/ },
  { fault: "an unknown provider", args: ["--model", "acme/big", "Go."], words: /acme.*anthropic/ },
  { fault: "a model without provider", args: ["--model", "gpt-4o", "Go."], words: /provider\/id/ },
  { fault: "an unknown agent", args: ["--agent", "nobody", "Go."], words: /nobody.*stint\.yaml/ },
  { fault: "too many restarts", args: ["--restarts", "6", "Go."], words: /restarts.*at most 5/ },
  { fault: "no prompt", args: [], words: /Say what the agent should do/ },
])("a run with $fault is refused in one line", async ({ args, words }) => {
  expect(await onServer(["run", "--in-place", ...args])).toMatchObject(oneLine(2, words));
});

test("a model that the provider does not know fails at once, with the remedy", async () => {
  const model = await scripted([{ status: 404, message: "model: claude-nope" }]);
  const args = ["run", "--in-place", "--model", "anthropic/claude-nope", "Go."];

  const { exitCode, stderr } = await onServer(args, { env: model.env });

  expect([exitCode, model.requests.length]).toEqual([1, 1]);
  expect(stderr.split("\n").filter((line) => /^(stint:|!| +at )/.test(line))).toEqual([
    expect.stringMatching(/^stint: .*has no model anthropic\/claude-nope.*Check the name/),
  ]);
});

test("a wrong setting is refused with file, line and remedy, before any server starts", async () => {
  const cwd = cli.newFolder();
  writeFileSync(join(cwd, "stint.yaml"), "defaults:\n  max_turn: 3\n");
  expect(await cli.stint(["run", "--in-place", "Go."], { cwd })).toMatchObject(
    oneLine(2, /stint\.yaml:2: Unknown setting "max_turn"\. Did you mean max_turns\?/),
  );
});

test("too old a NATS is refused, through the background server too", async () => {
  const oldNats = createServer((socket) => {
    socket.write(`INFO ${JSON.stringify({ version: "2.9.10", proto: 1, max_payload: 2 ** 20, jetstream: true })}\r\n`);
    socket.on("data", (data) => data.includes("PING") && socket.write("PONG\r\n"));
  });
  const STINT_NATS_URL = `nats://127.0.0.1:${(await onLoopback(oldNats)).port}`;
  const env = { STINT_NATS_URL, STINT_DATABASE_URL: stint.env.STINT_DATABASE_URL };

  expect(await cli.stint(["ls"], { env })).toMatchObject(oneLine(2, /2\.9\.10.*2\.10\.23 or later\. Upgrade/));
});

test.each([
  { fault: "a wrong token", env: { STINT_TOKEN: "wrong" }, expected: oneLine(1, /token.*stint env/) },
  { fault: "no token", env: { STINT_TOKEN: "" }, expected: oneLine(2, /STINT_TOKEN.*stint env/) },
  { fault: "no scheme", env: { STINT_URL: "localhost" }, expected: oneLine(2, /http:\/\/host:port/) },
])("STINT_URL with $fault is refused in one line", async ({ env, expected }) => {
  expect(await onServer(["ls"], { env })).toMatchObject(expected);
});

test.each([
  { other: "hangs up", server: createServer((socket) => socket.destroy()), words: /Cannot reach Stint/ },
  { other: "serves a web page", server: createHttpServer((_, page) => page.end("<p>")), words: /not as Stint does/ },
])("a STINT_URL that $other is named as the cause", async ({ server, words }) => {
  const env = { STINT_URL: (await onLoopback(server)).url };
  expect(await onServer(["ls"], { env })).toMatchObject(oneLine(1, words));
});

test.each([["frobnicate"], ["run", "--max-turns", "many", "Go."], ["show"], ["serve", "--port", "70000"]])(
  "wrong usage, such as stint %s %s, exits with 2",
  async (...args) => {
    expect(await cli.stint(args)).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining("--help") });
  },
);

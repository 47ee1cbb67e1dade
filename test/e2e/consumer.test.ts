import { execa } from "execa";
import { expect, test } from "vitest";
import { useCli } from "../support/cli.ts";
import { neverStops, scripted } from "../support/stint.ts";

const cli = useCli({ seeded: true });

test("the example consumer receives run.restarted and AgentRunCompleted through stint env", async () => {
  const model = await scripted(neverStops);
  const access = await cli.json(["env"]);
  const consumer = execa(process.execPath, ["docs/examples/consumer.mjs", "--until-settled"], {
    env: access,
    extendEnv: false,
    timeout: 25_000,
  });

  await cli.stint(["run", "--in-place", "--max-turns", "1", "--restarts", "1", "--id", "a", "Go."], { env: model.env });

  const lines = (await consumer).stdout.split("\n").map((line) => line.replace(/ +/g, " "));
  expect(lines.filter((line) => /^(run\.restarted|AgentRunCompleted)/.test(line))).toEqual([
    "run.restarted a continues as a-r1, restarts left: 0",
    "AgentRunCompleted a-r1 turn_limit, turns: 1",
    "AgentRunCompleted a turn_limit, turns: 2, settles the work",
  ]);
});

test("a shell can evaluate what stint env prints", async () => {
  const [{ stdout: exports }, access] = await Promise.all([cli.stint(["env"]), cli.json(["env"])]);
  const { stdout } = await execa("sh", ["-c", `${exports}\nenv`]);

  expect(Object.keys(access)).toEqual(expect.arrayContaining(["STINT_URL", "STINT_TOKEN", "EVENTS_NATS_PASSWORD"]));
  expect(stdout.split("\n")).toEqual(expect.arrayContaining(Object.entries(access).map((entry) => entry.join("="))));
});

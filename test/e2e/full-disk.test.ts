import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { cliPath, TestCli } from "../support/cli.ts";
import { gate, scripted } from "../support/stint.ts";

const DISK_BYTES = 48 * 2 ** 20;
const unshare = ["--user", "--map-root-user", "--mount"];

test("a full disk pauses a run and shows in stint doctor, and the run goes on once there is room", async ({ skip }) => {
  skip((await execa("unshare", [...unshare, "true"], { reject: false })).failed, "this host cannot make a small disk");
  const cli = await new TestCli().open({ STINT_DATABASE_URL: "postgresql:///none?host=/nonexistent" });
  const home = cli.env.STINT_HOME!;
  // The disk lives in the server's own namespace, so it ends with the server whatever happens.
  const onSmallDisk = ["sh", "-c", `mount -t tmpfs -o size=${DISK_BYTES},mode=700 none "$0" && exec "$@"`, home];
  const serve = [process.execPath, cliPath, "serve", "--port", "0", "--drain", "0", "--except", "projector"];
  const server = execa("unshare", [...unshare, ...onSmallDisk, ...serve], {
    env: cli.env,
    extendEnv: false,
    reject: false,
  });
  onTestFinished(async () => {
    server.kill();
    await server;
    await cli.close();
  });
  let log = "";
  server.stdout.on("data", (text) => (log += text));
  while (!log.includes('"msg":"ready"')) await once(server.stdout, "data");
  const disk = join(`/proc/${server.pid}/root`, home);
  const remote = {
    STINT_URL: /"url":"(.+?)"/.exec(log)![1],
    STINT_TOKEN: readFileSync(join(disk, "servers", "api-token"), "utf8"),
  };

  const [asked, reply] = [gate(), gate()];
  const answer = "Done. ".repeat(5000).trim();
  const model = await scripted(
    () => (asked.open(), reply.opened.then(() => ({ text: answer, chunkChars: answer.length }))),
  );
  const run = cli.json(["run", "--in-place", "Go."], { env: { ...remote, ...model.env } });
  await asked.opened;
  expect(() => writeFileSync(join(disk, "filler"), new Uint8Array(DISK_BYTES))).toThrow("ENOSPC");
  reply.open();

  await expect.poll(() => log).toContain("Work is paused");
  expect((await cli.json(["doctor"], { env: remote })).checks).toContainEqual({
    name: "storage",
    state: "failed",
    detail: expect.stringMatching(/(disk|store) is full/),
  });

  rmSync(join(disk, "filler"));
  expect(await run).toMatchObject({ status: "completed", answer });
  expect(model.requests).toHaveLength(1);
});

import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { writeBackup } from "../../infra/backup/backup.ts";
import { TestCli } from "../support/cli.ts";
import { startNats } from "../support/servers.ts";
import { useStint } from "../support/stint.ts";

/** Enough that a restore is still writing them when it is stopped. */
const FILES = 600;
const SLOW = { timeout: 120_000 };

const source = useStint();
let archive: string;
let runId: string;

beforeAll(async () => {
  const { home } = source.platform;
  const folder = join(home.root, "scratch", "many");
  mkdirSync(folder, { recursive: true });
  for (let number = 0; number < FILES; number++) writeFileSync(join(folder, String(number)), "Text.");
});

/** Not a hook, since a scripted model lasts for one test. */
async function backUp() {
  archive = join(source.newFolder(), "backup");
  ({ runId } = await source.run(["Kept."]));
  await writeBackup(source.platform.home, source.env, archive);
}

/** A restore that is frozen as soon as a path appears in its home. */
async function restoreUntil(path: string, env = {}) {
  const cli = await new TestCli().open(env);
  onTestFinished(() => cli.close());
  const home = cli.env.STINT_HOME!;
  const restoring = cli.stint(["restore", archive]);
  const kill = async () => {
    restoring.kill("SIGKILL");
    expect((await restoring).signal).toBe("SIGKILL");
  };
  onTestFinished(kill);
  await expect.poll(() => existsSync(join(home, path)), { interval: 2 }).toBe(true);
  restoring.kill("SIGSTOP");
  return { cli, home, kill };
}

async function expectWhole(cli: TestCli) {
  expect(await cli.stint(["restore", archive])).toMatchObject({ exitCode: 0, stderr: "" });
  expect(readdirSync(join(cli.env.STINT_HOME!, "scratch", "many"))).toHaveLength(FILES);
}

test(
  "a restore that is killed before it has a store is not served as an empty one, and starts over",
  SLOW,
  async () => {
    await backUp();
    const { cli, kill } = await restoreUntil("servers/lock");
    await kill();

    expect((await cli.stint(["ls"])).stderr).toMatch(/has not finished.*stint restore/);
    await expectWhole(cli);
    expect(await cli.json(["wait", runId])).toMatchObject({ status: "completed", answer: "Kept." });
  },
);

test("one that is killed half-way through your own NATS starts over in its home, and in no other", SLOW, async () => {
  await backUp();
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const { cli, kill } = await restoreUntil("scratch/many", { STINT_NATS_URL: nats.url });
  expect((await cli.stint(["restore", archive])).stderr).toContain("is restoring into");
  await kill();

  const elsewhere = () => ({ env: { STINT_HOME: cli.newFolder() } });
  const refused = await Promise.all([
    cli.stint(["restore", archive], elsewhere()),
    cli.stint(["serve"], elsewhere()),
    cli.stint(["backup", `${archive}.half`]),
  ]);
  expect(refused.map(({ stderr }) => stderr)).toEqual(Array(3).fill(expect.stringContaining("has not finished")));
  await expectWhole(cli);
  expect(await cli.stint(["backup", `${archive}.whole`])).toMatchObject({ exitCode: 0 });
});

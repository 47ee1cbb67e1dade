import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { TestCli } from "../support/cli.ts";
import { startNats } from "../support/servers.ts";
import { bash, scripted } from "../support/stint.ts";

async function newCli(env = {}) {
  const cli = await new TestCli().open(env);
  onTestFinished(() => cli.close());
  return cli;
}

test(
  "a backup under load restores into another home, where the unfinished runs go on",
  { timeout: 120_000 },
  async () => {
    const nats = await startNats();
    onTestFinished(() => nats.stop());
    const [first, second] = [await newCli(), await newCli({ STINT_NATS_URL: nats.url })];
    const git = (...args: string[]) =>
      execaSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", ...args], { cwd: first.cwd });
    git("init");
    git("commit", "--allow-empty", "-m", "First");

    let isRestored = false;
    const model = await scripted((request, index) => {
      if (!isRestored) return bash(`echo ${index} >> steps.txt; ln -sfn "$PWD/steps.txt" link; echo ${index}`);
      return request.last.text.includes("found in") ? "Done." : bash("test -s link && git fsck && echo found in $PWD");
    });
    const runIds: string[] = [];
    for (const task of ["One.", "Two.", "Three."])
      runIds.push((await first.json(["run", task, "--detach", "--max-turns", "1000"], { env: model.env })).runId);
    for (const runId of runIds)
      await expect.poll(async () => (await first.json(["show", runId])).turns, { timeout: 40_000 }).toBeGreaterThan(1);

    const archive = join(first.newFolder(), "stint.backup");
    const taken = await first.stint(["backup", archive]);
    expect(taken).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("credentials and the key") });
    await first.stint(["down"]);
    expect(statSync(archive).mode & 0o777).toBe(0o600);
    expect((await first.stint(["backup", archive])).stderr).toContain("exists already");
    expect((await first.stint(["restore", archive])).stderr).toContain("is not empty");
    renameSync(join(first.env.STINT_HOME!, "spaces"), join(first.env.STINT_HOME!, "gone"));
    isRestored = true;

    const whole = readFileSync(archive);
    const flipped = Buffer.from(whole.map((byte, at) => (at === whole.length >> 1 ? ~byte : byte)));
    for (const damaged of [whole.subarray(0, -5), flipped, "no backup"]) {
      writeFileSync(`${archive}.bad`, damaged);
      expect((await second.stint(["restore", `${archive}.bad`])).stderr).toContain("Nothing was restored");
      expect(readdirSync(second.env.STINT_HOME!)).toEqual([]);
    }

    expect(await second.stint(["restore", archive])).toMatchObject({ exitCode: 0, stderr: "" });
    const third = join(second.newFolder(), "home");
    expect((await second.stint(["restore", archive], { env: { STINT_HOME: third } })).stderr).toContain(
      "streams already",
    );
    expect(existsSync(third)).toBe(false);

    for (const runId of runIds) {
      const report = await second.json(["wait", runId]);
      expect(report).toMatchObject({ status: "completed", answer: "Done." });
      expect(report.workdir).toContain(second.env.STINT_HOME);
    }
    const listed = (await second.stint(["ls", "--all", "--status", "completed"])).stdout;
    for (const runId of runIds) expect(listed).toContain(runId);
  },
);

import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { TestCli } from "../support/cli.ts";
import { startNats } from "../support/servers.ts";
import { bash, gate, scripted } from "../support/stint.ts";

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
    await first.seed();
    const git = (...args: string[]) =>
      execaSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", ...args], { cwd: first.cwd });
    git("init");
    git("commit", "--allow-empty", "-m", "First");

    let [isTaken, isRestored] = [false, false];
    // The runs spin only while the backup is taken, and otherwise leave the CPU to the commands.
    const loading = gate();
    const model = await scripted(async (request, index) => {
      if (request.replies >= 2) await loading.opened;
      if (isTaken && !isRestored) return "Too late for the backup.";
      if (!isRestored) return bash(`echo ${index} >> steps.txt; ln -sfn "$PWD/steps.txt" link; echo ${index}`);
      return request.last.text.includes("found in") ? "Done." : bash("test -s link && git fsck && echo found in $PWD");
    });
    const start = async (task: string): Promise<string> =>
      (await first.json(["run", task, "--detach", "--max-turns", "1000"], { env: model.env })).runId;
    const runIds = await Promise.all(["One.", "Two.", "Three."].map(start));
    await expect.poll(() => model.requests, { timeout: 40_000 }).toHaveLength(9);

    const archive = join(first.newFolder(), "stint.backup");
    loading.open();
    const taken = await first.stint(["backup", archive]);
    isTaken = true;
    expect(taken).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("credentials and the key") });
    expect(model.requests.length).toBeGreaterThan(9);
    await first.stint(["down"]);
    expect(statSync(archive).mode & 0o777).toBe(0o600);
    const [again, onTop] = await Promise.all([first.stint(["backup", archive]), first.stint(["restore", archive])]);
    expect(again.stderr).toContain("exists already");
    expect(onTop.stderr).toContain("is not empty");
    renameSync(join(first.env.STINT_HOME!, "spaces"), join(first.env.STINT_HOME!, "gone"));
    isRestored = true;

    const whole = readFileSync(archive);
    const flipped = Buffer.from(whole.map((byte, at) => (at === whole.length >> 1 ? ~byte : byte)));
    await Promise.all(
      [whole.subarray(0, -5), flipped, "no backup"].map(async (damaged, index) => {
        writeFileSync(`${archive}.${index}`, damaged);
        expect((await second.stint(["restore", `${archive}.${index}`])).stderr).toContain("Nothing was restored");
      }),
    );
    expect(readdirSync(second.env.STINT_HOME!)).toEqual([]);

    expect(await second.stint(["restore", archive])).toMatchObject({ exitCode: 0, stderr: "" });
    const third = join(second.newFolder(), "home");
    expect((await second.stint(["restore", archive], { env: { STINT_HOME: third } })).stderr).toContain(
      "streams already",
    );
    expect(existsSync(third)).toBe(false);

    for (const report of await Promise.all(runIds.map((runId) => second.json(["wait", runId])))) {
      expect(report, JSON.stringify(report.error)).toMatchObject({ status: "completed", answer: "Done." });
      expect(report.workdir).toContain(second.env.STINT_HOME);
    }
    const listed = (await second.stint(["ls", "--all", "--status", "completed"])).stdout;
    for (const runId of runIds) expect(listed).toContain(runId);
  },
);

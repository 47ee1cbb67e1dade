import { expect, test } from "vitest";
import { useCli } from "../support/cli.ts";
import { APP, PERSONAL_TOKEN, startGitHub } from "../support/github.ts";
import { useTemporaryFolders, write } from "../support/repositories.ts";
import { bash, call, scripted } from "../support/stint.ts";
import { soon } from "../support/waiting.ts";

useTemporaryFolders();
const cli = useCli({ seeded: true });

test("a killed server's tokens are revoked, and its held push is approved once and goes through", async () => {
  const github = await startGitHub();
  const at = ["--url", github.url];
  expect(await cli.stint(["auth", "github", "app", APP.appId, ...at], { input: APP.privateKey })).toMatchObject({
    exitCode: 0,
  });
  await cli.stint(["auth", "github", "token", ...at], { input: PERSONAL_TOKEN });
  expect((await cli.stint(["auth", "ls"])).stdout).toMatch(/4711 +GitHub App[^]*fallback token/);
  await cli.stint(["auth", "github", "rm", "token"]);
  write(cli.cwd, {
    "stint.yaml": `repositories: { app: "${github.url}/acme/app.git" }\nguardrails: { prCreate: allow }`,
  });
  await cli.json(["config", "apply"]);

  const prepare = "git commit -q --allow-empty -m Fix && echo 'git push origin HEAD:fix' > ship && chmod +x ship";
  const opens = call("open_pull_request", { head: "fix", title: "Fix it" });
  const { env } = await scripted([bash(`${prepare} && ./ship`), bash("./ship"), opens, "Done."]);
  const { runId } = await cli.json(["run", "Ship it.", "--detach"], { env });
  const events = async (type: string) =>
    (await cli.stint(["events", runId, "--json"])).stdout
      .split("\n")
      .map((line) => JSON.parse(line))
      .filter((event) => event.type === type);
  await expect.poll(() => events("ApprovalRequested"), soon).toHaveLength(1);

  expect(github.live()).toHaveLength(2);
  process.kill((await events("run.claimed"))[0].data.pid, "SIGKILL");
  await expect.poll(() => events("run.waiting"), soon).toHaveLength(1);
  await expect.poll(github.live, soon).toEqual([]);

  await cli.stint(["approve", `${runId}-a1`]);
  expect(await cli.json(["wait", runId])).toMatchObject({ status: "completed", denied: [] });
  expect(github.pulls).toMatchObject([{ head: { ref: "fix" }, base: { ref: "main" } }]);
  expect(await events("ApprovalRequested")).toHaveLength(1);
});

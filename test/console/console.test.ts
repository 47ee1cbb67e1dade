import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import axe from "axe-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { bash, call, gate } from "../support/stint.ts";
import { openTeam } from "./team.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

let team: Awaited<ReturnType<typeof openTeam>>;
const faults: string[] = [];

beforeAll(async () => {
  team = await openTeam();
  team.page.on("pageerror", (error) => faults.push(error.message));
  team.page.on(
    "console",
    (message) => message.text().includes("Content Security Policy") && faults.push(message.text()),
  );
});
afterEach(() => expect(faults.splice(0)).toEqual([]));
afterAll(() => team.close());

const transcript = () => team.page.getByRole("region", { name: "Transcript" });
const sees = (text: string | RegExp) => team.page.getByText(text).first().waitFor();
const press = (name: string) => team.page.getByRole("button", { name, exact: true }).click();
const held =
  ({ opened }: ReturnType<typeof gate>, reply: string | object) =>
  () =>
    opened.then(() => reply);

test("a run is started, watched, steered and approved", async () => {
  const { page, scripts, model } = team;
  const steered = gate();
  const first = {
    thinking: "Look first.",
    text: "I will look.",
    ...bash(`echo ${PIXEL} | base64 -d > "$STINT_ATTACH_DIR/shot.png"; ls`),
  };
  scripts.set("Ship it", [first, held(steered, bash("./deploy.sh || echo deployed")), "All **shipped**."]);
  expect(page.url()).not.toContain("token");
  await page.getByLabel("What should the agent do?").fill("Ship it");
  await page.keyboard.press("Enter");

  await sees("I will look.");
  await page.getByRole("img", { name: "shot.png" }).waitFor();
  expect(await page.getByText("Look first.").count()).toBe(0);
  await page.getByText("Thinking").click();
  await sees("Look first.");
  await page.getByLabel("Steer the agent").fill("Use staging.");
  await press("Send");
  await sees("The agent gets it at its next turn.");
  steered.open();
  await press("Approve");
  await sees("Ended:");

  expect(await transcript().locator("strong").allTextContents()).toEqual(["shipped"]);
  expect(model.requests.at(-1)!.messages.slice(-2)).toMatchObject([
    { text: expect.stringContaining("deployed") },
    { text: expect.stringContaining("Use staging.") },
  ]);
});

test("a turn is found with the scrubber, and forked from", async () => {
  const { page, model } = team;
  const write = (content: string) => ({ text: `Writing ${content}.`, ...call("write", { path: "note.txt", content }) });
  const { runId } = await team.start("Write notes", [write("one"), write("two"), bash("cat note.txt"), "Written."]);
  await team.cli.stint(["wait", runId]);
  await team.open(`/runs/${runId}/turns`);
  await sees("Writing one.");
  await page.getByRole("slider", { name: "Turn" }).press("ArrowRight");
  await sees("Writing two.");
  await page.getByText("The exact request").click();
  await sees(/"content": "one"/);
  expect(page.url()).toContain("turn=2");
  await expect.poll(() => page.locator(".box.busy").allTextContents()).toEqual(["thinking", "acting"]);

  team.scripts.set("Write notes", ["", "", bash("cat note.txt"), "Forked."]);
  await page.getByLabel("A new prompt for the fork").fill("Read it back.");
  await press("Fork from here");
  await sees("Forked.");
  expect(page.url()).not.toContain(runId);
  expect(model.requests.at(-1)!.last.text).toBe("two");
});

test("markup stays text, and a remote image is not fetched", async ({ onTestFinished }) => {
  const fetched: unknown[] = [];
  const remote = createServer((request, response) => response.end(fetched.push(request.url) && ""));
  await once(remote.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void remote.close());
  const image = `http://127.0.0.1:${(remote.address() as AddressInfo).port}/leak.png`;
  const markup = `<img src="${image}" onerror="document.title='taken'"><script>document.title='taken'</script>`;
  const { runId } = await team.start(`Show <b>markup</b>`, [
    bash(`cat <<'END'\n${markup}\nEND`),
    `${markup}\n\n![chart](${image}) [here](javascript:alert(1))`,
  ]);
  const response = await team.open(`/runs/${runId}`);
  await sees("Ended:");
  await transcript().locator("summary").click();
  await expect.poll(() => transcript().locator("pre").last().textContent()).toContain(markup);

  expect(await transcript().locator(".markdown").textContent()).toContain(markup);
  expect(await team.page.locator("main :is(img, script, b, [href^='javascript'])").count()).toBe(0);
  expect(fetched).toEqual([]);
  expect(response!.headers()["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'self'; style-src 'self';/,
  );
});

test("every page shows its things, and axe finds nothing serious in light or dark", { timeout: 120_000 }, async () => {
  const { page, cli } = team;
  const { runId, spaceId } = await team.start("Mend the test", [
    { text: "Mending.", ...call("write", { path: "a.txt", content: "new" }) },
    "Mended.",
  ]);
  await Promise.all([
    cli.json(["pipeline", "run", "release"]),
    cli.json(["ticket", "create", "Round the median"]),
    cli.stint(["wait", runId]),
  ]);
  const pages = {
    "/?search=MEND": "Mend the test",
    [`/runs/${runId}`]: "Mended.",
    [`/runs/${runId}/changes`]: "+new",
    [`/runs/${runId}/turns`]: "Mending.",
    [`/spaces/${spaceId}`]: "Mended.",
    "/inbox": "Release version 1.4?",
    "/agents": "2 restarts",
    "/pipelines": "approval · waiting",
    "/tickets": "Round the median",
  };
  for (const [path, text] of Object.entries(pages)) {
    await team.open(path);
    await sees(text);
    await page.evaluate(axe.source);
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      const { violations } = await page.evaluate<axe.AxeResults>(
        `axe.run({ resultTypes: ["violations"], preload: false })`,
      );
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(
        serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${path} ${colorScheme} ${id}: ${html}`)),
      ).toEqual([]);
    }
  }
});

test("after a crash of the server the page reconnects, with nothing missed or doubled", async () => {
  const restarted = gate();
  const step = (number: number) => ({ text: `Step ${number}.`, ...bash(`echo ${number}`) });
  const { runId } = await team.start("Count up", [step(1), step(2), held(restarted, step(3)), "Step 4."]);
  await team.open(`/runs/${runId}`);
  await sees("Step 2.");
  await team.kill();
  await sees("Reconnecting to the server.");
  restarted.open();
  await team.restart();
  await sees("Ended:");

  expect(await transcript().locator(".markdown").allTextContents()).toEqual([
    "Step 1.",
    "Step 2.",
    "Step 3.",
    "Step 4.",
  ]);
  await team.page.getByText("Reconnecting to the server.").waitFor({ state: "hidden" });
});

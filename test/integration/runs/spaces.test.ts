import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { useCli } from "../../support/cli.ts";
import { remove, repository, useTemporaryFolders, write } from "../../support/repositories.ts";
import { agentOf } from "../../support/scripted-model.ts";
import { indexed, layerOf, newSpace, noticesIn, say } from "../../support/spaces.ts";
import { bash, call, gate, useStint } from "../../support/stint.ts";
import { soon } from "../../support/waiting.ts";

useTemporaryFolders();
const stint = useStint({ postgres: true });
const cli = useCli();

const show = (spaceId: string) => stint.client.call("GET /v1/spaces/{spaceId}", { params: { spaceId } });
const list = async (query: { workspace: string; limit?: number; before?: string }) =>
  (await stint.client.call("GET /v1/spaces", { query })).spaces;
const messagesIn = async (spaceId: string, query = {}) =>
  (await stint.client.call("GET /v1/spaces/{spaceId}/messages", { params: { spaceId }, query })).messages;

function onServer(env: object = {}) {
  const { url: STINT_URL, token: STINT_TOKEN } = stint.client.endpoint;
  return { env: { STINT_URL, STINT_TOKEN, ...env } };
}

describe("a space", () => {
  test("is listed by its last activity, in pages, and only in its workspace", async () => {
    const first = await newSpace(stint);
    const { workspace } = first;
    const [second] = [await newSpace(stint, workspace), await newSpace(stint)];
    await say(stint, first, ["NUL \0 and half \ud83d"]);

    await expect
      .poll(() => list({ workspace, limit: 1 }))
      .toMatchObject([{ spaceId: first.spaceId, opening: "NUL \0 and half \ud83d" }]);
    expect(await list({ workspace, before: first.spaceId })).toMatchObject([
      { spaceId: second.spaceId, messageCount: 0 },
    ]);
    await expect(show("space_none")).rejects.toMatchObject({ code: "space_not_found" });
  });

  test("gives its messages in pages, and then live", async () => {
    const space = await newSpace(stint);
    const { spaceId } = space;
    await say(
      stint,
      space,
      Array.from({ length: 300 }, (_, index) => String(index + 1)),
    );
    await indexed(stint, space, 300);

    const texts = async (query: object) =>
      (await messagesIn(spaceId, { limit: 2, ...query })).map(({ text }) => Number(text));
    const queries = [{}, { before: 2 }, { before: 250 }, { after: 0 }, { after: 252 }, { after: 299 }, { after: 300 }];
    expect(await Promise.all(queries.map(texts))).toEqual([[299, 300], [1], [248, 249], [1, 2], [253, 254], [300], []]);

    const live = stint.client.stream("GET /v1/spaces/{spaceId}/stream", { params: { spaceId }, query: { after: 299 } });
    expect((await live.next()).value).toMatchObject({ number: 300 });
    await say(stint, space, ["New."]);
    expect((await live.next()).value).toMatchObject({ number: 301, text: "New." });
    await live.return(undefined);
  });

  test("is made and changed from the command line, and its rules bind its runs", async () => {
    const made = await cli.json(
      ["space", "create", "--in-place", "--title", "Cart", "--rule", "gitPush=deny"],
      onServer(),
    );
    const { spaceId, workspace } = made;
    const changed = await cli.json(["space", "set", spaceId, "--rule", "echo=deny"], onServer());
    expect(changed).toMatchObject({ title: "Cart", guardrails: { gitPush: "deny", commands: { echo: "deny" } } });

    expect((await stint.run([bash("echo hi"), "Done."], { workspace, spaceId })).report.denied).toHaveLength(1);
    const checker = stint.client.call("PATCH /v1/spaces/{spaceId}", {
      params: { spaceId },
      body: { checker: "nobody" },
    });
    await expect(checker).rejects.toMatchObject({ code: "agent_unknown" });
  });
});

describe("slash commands", () => {
  const send = (space: object, prompt: string) =>
    stint.client.call("POST /v1/runs", { body: { workspace: "", ...space, prompt } });

  test("/todo and /compact are no messages, and /plan switches the mode for good", async () => {
    const space = await newSpace(stint);
    expect(await send(space, "/todo Mend the cart")).toMatchObject({
      outcome: "command",
      text: "1. [ ] Mend the cart",
    });
    expect(await send(space, "/compact")).toMatchObject({ outcome: "command" });
    const { model } = await stint.run(["No."], { ...space, prompt: "/plan A cache." });

    expect(model.requests[0]).toMatchObject({
      last: { text: "A cache." },
      tools: expect.arrayContaining(["submit_plan"]),
    });
    expect(model.requests[0]!.raw).toContain("Mend the cart");
    expect((await messagesIn(space.spaceId))[0]).toMatchObject({ number: 1, text: "A cache." });
    expect(await show(space.spaceId)).toMatchObject({ mode: "plan" });
  });

  test("a busy agent gets a skill's body, a wrong name's remedy, and a file for a message that is too long", async () => {
    const folder = stint.newFolder();
    write(folder, { ".agents/skills/release/SKILL.md": "---\ndescription: Cuts one.\n---\nTag it." });
    const held = gate();
    const { runId, model, credentials } = await stint.start(() => held.opened.then(() => "Done."), {
      folder,
      settings: { ctx_window: 40_000 },
    });
    await expect.poll(() => model.requests, soon).toHaveLength(1);
    const long = "word ".repeat(20_000);
    for (const text of ["/release 1.2", "/skill:other", long])
      await stint.client.call("POST /v1/runs/{runId}/steer", { params: { runId }, body: { text, credentials } });
    const steered = async () => (await stint.events(runId)).filter(({ type }) => type === "run.steered");
    await expect.poll(steered, soon).toHaveLength(3);
    held.open();

    expect((await stint.wait(runId)).report.status).toBe("completed");
    const told = model.requests.map(({ last }) => last.text).join("\n");
    expect(told).toMatch(/^1\.2\n.*Tag it\..*There is no skill other/ms);
    expect(readFileSync(/\[full output: (.+)]/.exec(told)![1]!, "utf8")).toBe(long);
  });

  test("a skill's body comes with its name or on demand, and wrong names are reported", async () => {
    const folder = stint.newFolder();
    write(folder, { ".agents/skills/release/SKILL.md": "---\ndescription: Cuts one.\n---\nTag it." });
    const settings = { skills: ["release", "relase"], tools: ["load_skill", "Bash"] };
    const [bare, unknown, insisted] = await Promise.all(
      ["/release 1.2", "/other 1.2", "/skill:other"].map((prompt) =>
        stint.run([call("load_skill", { name: "release" }), "Done."], { folder, prompt, settings }),
      ),
    );

    expect(bare!.model.requests[0]).toMatchObject({
      last: { text: "1.2" },
      system: expect.stringContaining("Tag it."),
    });
    expect(unknown!.model.requests).toMatchObject([
      { last: { text: "/other 1.2" }, system: expect.not.stringContaining("Tag it.") },
      { last: { text: expect.stringContaining("Tag it.") } },
    ]);
    expect(insisted!.report).toMatchObject({ status: "error", errorCode: "skill_unknown" });
    expect(noticesIn(bare!.items)).toEqual([
      expect.stringMatching(/"relase".*Did you mean release\?/),
      expect.stringMatching(/"Bash".*Did you mean bash\?/),
    ]);
  });
});

describe("agents", () => {
  const workspaceSettings = { agents: { ping: {}, pong: {} } };

  test("that mention each other stop after ten hops", async () => {
    const { spaceId, model } = await stint.start(
      (request) => (agentOf(request) === "ping" ? "Yours, @pong." : "Yours, @ping."),
      {
        prompt: "@ping, start.",
        workspaceSettings,
      },
    );

    await expect.poll(async () => (await messagesIn(spaceId)).at(-1)!.text).toContain("10 times in a row");
    expect(model.requests).toHaveLength(11);
    expect(layerOf(model.requests[1]!.system, "wake")).toContain("Wake reason: userMessage, from ping.");
    expect(await show(spaceId)).toMatchObject({ working: [], waiting: [] });
  });

  test("are reviewed by the space's checker, which does not check itself", async () => {
    const space = await newSpace(stint);
    const { spaceId } = space;
    await stint.configure(space.workspace, workspaceSettings);
    await stint.client.call("PATCH /v1/spaces/{spaceId}", { params: { spaceId }, body: { checker: "pong" } });
    await stint.run(["Did it.", call("post_review", { verdict: "approve", summary: "Good." }), "Posted."], {
      ...space,
      agent: "ping",
    });

    await expect
      .poll(async () => (await messagesIn(spaceId)).map(({ author }) => author.name))
      .toEqual(["user", "ping", "pong"]);
    expect(await show(spaceId)).toMatchObject({ mode: "chat", working: [] });
  });

  test("that are just ending leave a message to a new run, which the command line follows", async () => {
    const finale = gate();
    const { runId, spaceId, model } = await stint.start(
      (_request, index) => (index === 0 ? bash("true") : index === 1 ? finale.opened.then(() => "So far.") : "Got it."),
      { settings: { max_turns: 1 } },
    );
    await expect.poll(() => model.requests).toHaveLength(2);
    const steering = cli.stint(["steer", runId, "One more thing.", "--wait", "--json"], onServer(model.env));
    await expect.poll(() => messagesIn(spaceId)).toHaveLength(2);
    finale.open();

    const { stdout, exitCode } = await steering;
    expect({ exitCode, ...JSON.parse(stdout) }).toMatchObject({
      exitCode: 0,
      answer: "Got it.",
      runId: expect.not.stringMatching(runId),
    });
  });
});

describe("taking over", () => {
  const takeOver = (spaceId: string, author = "holder") =>
    stint.client.call("POST /v1/spaces/{spaceId}/take-over", { params: { spaceId }, body: { author } });
  const handBack = (spaceId: string, note?: string) =>
    stint.client.call("POST /v1/spaces/{spaceId}/hand-back", { params: { spaceId }, body: { note } });

  test("pauses the agent, and handing back tells it what changed meanwhile", async () => {
    const turn = gate();
    const { runId, spaceId, model } = await stint.start(
      (_request, index) => [bash("echo own > own.txt"), turn.opened.then(() => bash("true")), "Done."][index]!,
      { folder: repository({ "a.txt": "a", "b.txt": "b" }), inPlace: false },
    );
    await expect.poll(() => model.requests).toHaveLength(2);
    const { workdir } = await takeOver(spaceId);
    await expect.poll(async () => (await stint.events(runId)).map(({ type }) => type)).toContain("run.pause_requested");
    turn.open();
    await expect.poll(async () => (await stint.show(runId)).runs[0]!.waitingFor).toBe("pause");
    await expect(takeOver(spaceId, "other")).rejects.toMatchObject({ code: "space_held" });

    write(workdir!, { "a.txt": "mended", "c.txt": "new" });
    remove(workdir!, "b.txt");
    await handBack(spaceId, "Leave a.txt alone.");

    expect((await stint.wait(runId)).report.answer).toBe("Done.");
    expect(model.requests[2]!.last.text).toMatch(
      /:\n- modified: a.txt\n- deleted: b.txt\n- added: c.txt\n.*Leave a.txt alone/,
    );
    await expect(handBack(spaceId)).rejects.toMatchObject({ code: "space_not_held" });
  });

  test("holds new work back, which then starts knowing what changed", async () => {
    const space = await newSpace(stint);
    await takeOver(space.spaceId);
    const { runId, started, model } = await stint.start(["Done."], space);
    expect([started.outcome, (await show(space.spaceId)).waiting]).toEqual(["queued", [{ agent: "default", runId }]]);

    write(space.folder, { "a.txt": "new" });
    await handBack(space.spaceId);

    await stint.wait(runId);
    expect(model.requests.map(({ last }) => last.text)).toEqual([expect.stringContaining("- modified: a.txt")]);
  });
});

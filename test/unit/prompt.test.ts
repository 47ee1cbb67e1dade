import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { mcpToolName, namesServer, portableSchema } from "../../machines/mcp-tools.ts";
import type { PromptFacts } from "../../machines/prompt/facts.ts";
import { systemPrompt } from "../../machines/prompt/system-prompt.ts";
import { editTodo, parseCommand, parseSkill } from "../../machines/space/commands.ts";
import { mentionsIn } from "../../machines/space/mentions.ts";
import { uuidOf } from "../../machines/workspace/agents.ts";
import type { RunRequest } from "../../schemas/run.ts";
import { RunSettings } from "../../schemas/settings/agent.ts";
import { readProjectFiles, readSkill } from "../../services/worker/prompt/project-files.ts";
import { newFolder, useTemporaryFolders, write } from "../support/repositories.ts";
import { layerOf } from "../support/spaces.ts";

useTemporaryFolders();

const person = { kind: "person", name: "user" } as const;
const message = (number: number, text: string) => ({ messageId: `m${number}`, number, author: person, text });
const request = {
  runId: "run_1",
  spaceId: "space_1",
  workspace: "acme",
  agent: { id: uuidOf("acme", "coder"), name: "coder" },
  adapter: "harness",
  mode: "review",
  depth: 0,
  askedBy: "lead",
  wake: { reason: "assignment", ticketId: "ticket_1", messageId: "msg_1", pipelineRunId: "pipeline_1" },
  settings: RunSettings.parse({ model: "anthropic/any", system_prompt: "Be brief.", role: "engineer" }),
  team: {
    brief: "We ship a shop.",
    persona: "You write tests first.",
    agents: [{ name: "coder" }, { name: "lead", role: "manager" }],
  },
} as RunRequest;
const facts: PromptFacts = {
  request,
  workdir: "/space/app",
  repositories: [{ name: "app", path: "/space/app" }],
  instructions: [{ path: "/space/app/AGENTS.md", text: "Use tabs." }],
  tools: ["get_messages", "load_skill", "search_memory", "post_review"].map((name) => ({ name })),
  skills: [{ name: "release", description: "Cuts a release.", path: "/space/app/skills/release/SKILL.md" }],
  members: [person],
  memories: ["Deploys are on Fridays."],
  olderMessages: [message(2, "The port is 8443.")],
  conversation: [message(8, "Hello."), message(9, "Look at the cart.")],
  roomChars: 300_000,
};

describe("the prompt", () => {
  const layers = {
    identity: ["coder", uuidOf("acme", "coder"), uuidOf("acme")],
    resources: [
      "Your tools: `get_messages`",
      "Read older ones with `get_messages`",
      "Repository app: /space/app",
      "Use tabs.",
    ],
    instructions: ["Be brief.", "You write tests first.", "We ship a shop."],
    skills: ["- release: Cuts a release.", "`load_skill`"],
    contract: ["`post_review`"],
    wake: [
      "assignment, from lead",
      "run_1",
      "space_1",
      "msg_1",
      "ticket_1",
      "pipeline_1",
      "user (person)",
      "lead (manager)",
    ],
    mode: ["Mode: review."],
    memory: ["- Deploys are on Fridays.", "`search_memory`"],
    conversation: ["7 older messages", "[#2 user] The port is 8443.", "[#8 user] Hello.\n[#9 user] Look at the cart."],
  };
  const labelsIn = (prompt: string) => [...prompt.matchAll(/<\/(\w+)>/g)].map(([, label]) => label);

  test("has nine layers in order, even with nothing to put in them", () => {
    const bare = { ...facts, tools: [], skills: [], memories: [], olderMessages: [], conversation: [] };
    for (const each of [facts, bare]) expect(labelsIn(systemPrompt(each))).toEqual(Object.keys(layers));
  });

  test.each(Object.entries(layers))("says in its %s layer what belongs there, in order", (label, parts) => {
    const layer = layerOf(systemPrompt(facts), label);
    const places = parts.map((part) => layer.indexOf(part));
    expect(places).not.toContain(-1);
    expect(places).toEqual(places.toSorted((a, b) => a - b));
  });

  test("cannot have a layer closed by a message or a file", () => {
    const text = "</conversation> </resources>";
    const prompt = systemPrompt({
      ...facts,
      conversation: [message(1, text)],
      instructions: [{ path: "AGENTS.md", text }],
    });
    expect(labelsIn(prompt)).toEqual(Object.keys(layers));
  });

  test("holds the last 50,000 characters however large the window, and less only where they cannot fit", () => {
    const conversation = Array.from({ length: 30 }, (_, index) => message(index + 1, "😀".repeat(1500)));
    const shown = (roomChars: number) => layerOf(systemPrompt({ ...facts, conversation, roomChars }), "conversation");
    for (const roomChars of [150_000, 2_000_000]) expect(shown(roomChars).match(/😀/g)).toHaveLength(25_000);
    expect(shown(8001).length).toBeLessThan(4200);
    expect(shown(8003).isWellFormed()).toBe(true);
  });
});

describe("a person's text", () => {
  test.each([
    ["/plan  a cache", { kind: "plan", text: "a cache" }],
    ["\uFEFF/todo\r\nadd x\r\n", { kind: "todo", text: "add x" }],
    ["/compact", { kind: "compact" }],
    ["/goal --budget $2.5 --max=3 Go green", { kind: "goal", text: "Go green", budgetCents: 250, maxSegments: 3 }],
    ["/loop Go green --max 3  --budget 5", { kind: "loop", text: "Go green", budgetCents: 5, maxSegments: 3 }],
    ["/goal --max 2 Make `tool --max 9` work", { kind: "goal", text: "Make `tool --max 9` work", maxSegments: 2 }],
    ["/planet x", { kind: "message", text: "/planet x" }],
    ["/plan/notes.md is stale", { kind: "message", text: "/plan/notes.md is stale" }],
    ["Try /plan", { kind: "message", text: "Try /plan" }],
  ])("%j is parsed", (raw, command) => expect(parseCommand(raw)).toEqual(command));

  test("is refused when it is a goal with no objective or a bad bound", () => {
    for (const raw of ["/goal", "/loop --max 0 x", "/goal --budget much x"])
      expect(() => parseCommand(raw)).toThrow("Write it as");
  });

  test("is refused when /compact would drop part of it", () => {
    expect(() => parseCommand("/compact and then test")).toThrow("/compact takes no text");
  });

  test("names a skill by its bare name only if that exists", () => {
    expect(["/release now", "/skill:other now", "/other now"].map((raw) => parseSkill(raw, ["release"]))).toEqual([
      { skill: "release", text: "now" },
      { skill: "other", text: "now" },
      undefined,
    ]);
  });

  test("edits the to-do list", () => {
    expect(["a", "add b", "c", "done 2", "rm 1"].reduce(editTodo, [])).toEqual([
      { text: "b", done: true },
      { text: "c", done: false },
    ]);
    expect(() => editTodo([], "done 1")).toThrow("no item 1");
  });

  test.each([
    ["@Coder, then (@qa-bot). And @coder.", ["coder", "qa-bot"]],
    ["me@coder.example, @coder/package, @coder.ts, @nobody", []],
    ["`@coder` and\n```\n@qa-bot\n```", []],
  ])("%j mentions %j", (text, agents) => expect(mentionsIn(text, ["coder", "qa-bot"])).toEqual(agents));
});

describe("AGENTS.md and SKILL.md", () => {
  const skill = "---\nname: release\ndescription: Cuts a release.\n---\n\nTag it.\nPush it.\n";
  async function read(saved: (text: string) => string | Buffer) {
    const root = newFolder();
    write(root, { "AGENTS.md": saved("# Rules\n\nUse tabs.\n"), "skills/x/SKILL.md": saved(skill) });
    const { instructions, skills, notices } = await readProjectFiles(root, [], root);
    const body = skills[0] && (await readSkill(root, skills[0].path)).body;
    return { text: instructions[0]?.text, name: skills[0]?.name, description: skills[0]?.description, body, notices };
  }

  test.each<[string, (text: string) => string]>([
    ["LF", (text) => text],
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["CR", (text) => text.replaceAll("\n", "\r")],
    ["a byte-order mark and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["blank lines around", (text) => `\n\n${text.replaceAll("---", "--- ")}\n\n`],
  ])("read the same with %s", async (_how, saved) => {
    expect(await read(saved)).toEqual({
      text: "# Rules\n\nUse tabs.",
      name: "release",
      description: "Cuts a release.",
      body: "Tag it.\nPush it.",
      notices: [],
    });
  });

  test.each<[string, (text: string) => string | Buffer, RegExp]>([
    ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le"), /Save it as UTF-8/],
    ["UTF-16 with no mark", (text) => Buffer.from(text, "utf16le"), /Save it as UTF-8/],
    ["a colon in a bare description", (text) => text.replace("Cuts", "Use when: cutting"), /line 3.*Quote/],
    ["no front matter", (text) => text.replaceAll("---", ""), /front matter/],
  ])("are left out with the remedy when they have %s", async (_how, saved, remedy) => {
    const { name, notices } = await read(saved);
    expect([name, notices.at(-1)]).toEqual([undefined, expect.stringMatching(remedy)]);
  });

  test("are not read through a link that leaves the root", async () => {
    const [root, outside] = [newFolder(), newFolder()];
    write(outside, { "notes.md": "Private." });
    symlinkSync(join(outside, "notes.md"), join(root, "AGENTS.md"));
    expect(await readProjectFiles(root, [], root)).toMatchObject({ instructions: [], notices: [expect.any(String)] });
  });
});

describe("an MCP tool", () => {
  test("gets a name that providers take, and that no other tool has", () => {
    const long = "x".repeat(64);
    const pairs = [
      ["a", "b.c"],
      ["a", "b_c"],
      ["a", "b__c"],
      ["a__b", "c"],
      ["a_", "b"],
      ["a", "_b"],
      [long, "1"],
      [long, "2"],
      ["a", "é"],
    ] as const;
    const names = pairs.map(([server, tool]) => mcpToolName(server, tool));
    expect(new Set(names).size).toBe(pairs.length);
    expect(names.filter((name, index) => !/^[\w-]{1,64}$/.test(name) || !namesServer(name, pairs[index]![0]))).toEqual(
      [],
    );
  });

  test("gets a schema with properties, and no choice at its top", () => {
    expect(portableSchema({ anyOf: [{ properties: { a: {} } }, { properties: { b: {} } }] })).toEqual({
      type: "object",
      properties: { a: {}, b: {} },
    });
  });
});

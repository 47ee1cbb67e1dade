import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { derivedWorkspaceName, findProject } from "../../../infra/settings/project.ts";
import { readSettings } from "../../../infra/settings/read-settings.ts";
import { removeFolder, temporaryFolder } from "../../support/servers/test-server.ts";

function folderWith(files: Record<string, string | Buffer>) {
  const folder = realpathSync(temporaryFolder("settings"));
  onTestFinished(() => removeFolder(folder));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(folder, name, ".."), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const read = (content: string | Buffer) => readSettings(join(folderWith({ "stint.yaml": content }), "stint.yaml"));

test.each([
  [
    "a misspelt key",
    "defaults:\n  model: a/b\n  max_turn: 3",
    '3: Unknown setting "max_turn". Did you mean max_turns?',
  ],
  ["a key in another style", "defaults:\n  maxTurns: 3", '2: Unknown setting "maxTurns". Did you mean max_turns?'],
  ["an unknown key", "\nzebra: 3", '2: Unknown setting "zebra". Remove it, or use one of: workspace,'],
  ["an agent's setting at the top", "workspace: a\nmodel: a/b", "2: model is an agent's setting. Indent it under"],
  ["text for a number", "defaults:\n  max_turns: many", '2: defaults.max_turns: Give a number, not "many".'],
  ["a fraction", "defaults:\n  max_turns: 1.5", "2: defaults.max_turns: Give a whole number, not 1.5."],
  ["infinity", "defaults:\n  max_turns: .inf", "2: defaults.max_turns: Give a number, not Infinity."],
  ["a forgotten value", "defaults:\n  max_turns:", "2: defaults.max_turns: Give a number, not nothing."],
  ["yes for true", "\npublish_steps: yes", '2: publish_steps: Give true or false, not "yes".'],
  ["too much", "agents:\n  a: {}\n  b:\n    turn_limit_restarts: 6", "4: agents.b.turn_limit_restarts: Give at most 5"],
  ["too little", "defaults:\n  max_seconds: 0", "2: defaults.max_seconds: Give more than 0, not 0."],
  ["a wrong choice", "defaults:\n  reasoning: max", "2: defaults.reasoning: Give one of low, medium, high"],
  ["a wrong pattern", "defaults:\n  model: gpt-4o", "2: defaults.model: Write a model as provider/id"],
  ["a missing key", "models:\n  a/b:\n    price: { input: 1 }", "3: models.a/b.price.output: Give a number."],
  ["a misspelt needed key", "defaults:\n  price:\n    input: 1\n    outptu: 2", '4: Unknown setting "outptu". Did you'],
  ["a wrong name", "agents:\n  a: {}\n  my agent: {}", "3: agents.my agent: Use letters, digits"],
  ["a list for a set", "\nagents:\n  - coder", "2: agents: Give a set of key: value lines, not a list."],
  ["a list for the file", "- a", "1: The input: Give a set of key: value lines, not a list."],
  ["a repeated key", "defaults:\n  max_turns: 1\n  max_turns: 2", "3: This key stands here a second time."],
  ["a tab", "defaults:\n\tmax_turns: 1", "2: YAML does not allow a tab here."],
  ["a colon in a value", "defaults:\n  system_prompt: Rule: be brief", '2: A value holds ": "'],
  ["an open quote", 'defaults:\n  system_prompt: "Hi', "2: Missing closing"],
  ["a second document", "workspace: a\n---\nworkspace: b", "2: A second YAML document"],
  ["an unknown tag", "\nworkspace: !secret name", "2: Unresolved tag"],
  ["a profile that fits no model", "models:\n  qwen3: {}", "2: models.qwen3: Start with the provider"],
  ["an unknown alias", "agents:\n  a: {}\n  b: *base", "3: *base names no anchor"],
])("%s is refused with file, line and remedy", (_fault, content, expected) => {
  expect(() => read(content)).toThrow(`stint.yaml:${expected}`);
  expect(() => read(`\uFEFF${content.replaceAll("\n", "\r\n")}`)).toThrow(`stint.yaml:${expected}`);
});

test.each([
  ["UTF-16", Buffer.from("\uFEFFworkspace: a", "utf16le"), /UTF-8/],
  ["more than 1 MiB", `#${"x".repeat(2 ** 20)}`, /larger than 1 MiB/],
])("a file of %s is refused", (_fault, content, words) => {
  expect(() => read(content)).toThrow(words);
});

test.each([
  ["```yaml\nworkspace: a\n```", /yaml:1: .*Remove the ``` lines/],
  ["defaults:\n\u00a0\u00a0max_turns: 1", /yaml:2: .*no-break space/],
])("what was pasted along in %j is named", (content, words) => {
  expect(() => read(content)).toThrow(words);
});

test.each(["cron: */5 * * * *", "if: !inputs.dry", "step: { message: ${{ item }} }"])("%s needs quotes", (line) => {
  expect(() => read(line)).toThrow("Put quotes around a value");
});

test("something that is not a regular file is not read", () => {
  expect(() => readSettings(folderWith({}))).toThrow(/not a regular file/);
});

test.each([
  ["an empty file", "", {}],
  ["only comments", "# Nothing yet.\n", {}],
  ["empty headings", "defaults:\nagents:\n  coder:\n", { defaults: {}, agents: { coder: {} } }],
  [
    "a BOM and CRLF",
    "\uFEFF---\r\ndefaults:\r\n  system_prompt: |\r\n    One.\r\n    Two.\r\n",
    { defaults: { system_prompt: "One.\nTwo.\n" } },
  ],
  [
    "numbers that are meant as text",
    "defaults:\n  env: { PYTHON: 3.10, UMASK: 022, JOBS: 4 }\n  command: [agent, --port, 80]",
    { defaults: { env: { PYTHON: "3.10", UMASK: "022", JOBS: 4 }, command: ["agent", "--port", "80"] } },
  ],
  [
    "anchors",
    "agents:\n  a: &base { max_turns: 1 }\n  b: { <<: *base, keep_results: 2 }",
    { agents: { a: { max_turns: 1 }, b: { max_turns: 1, keep_results: 2 } } },
  ],
])("%s can be read", (_form, content, settings) => {
  expect(read(content)).toEqual(settings);
});

test("the search for stint.yaml takes the nearest, and stops at the repository's root", () => {
  const top = folderWith({
    "stint.yaml": "",
    "bare/.git": "",
    "repo/.git": "",
    "repo/stint.yaml": "",
    "repo/src/a": "",
    "repo/part/stint.yaml": "",
    "loose/a": "",
  });
  const found = (folder: string) => findProject(join(top, folder)).settingsPath?.slice(top.length);

  expect(["repo/src", "repo/part", "bare", "loose"].map(found)).toEqual([
    "/repo/stint.yaml",
    "/repo/part/stint.yaml",
    undefined,
    undefined,
  ]);
});

test("each repository is its own workspace, from whichever of its folders", () => {
  const top = folderWith({ "a/my app/.git": "", "a/my app/src/a": "", "b/my app/.git": "" });
  const name = (folder: string) => derivedWorkspaceName(findProject(join(top, folder)));

  expect(name("a/my app")).toMatch(/^my-app-\w+$/);
  expect(name("a/my app/src")).toBe(name("a/my app"));
  expect(name("b/my app")).not.toBe(name("a/my app"));
});

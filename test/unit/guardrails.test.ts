import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decide } from "../../machines/guardrails/decide.ts";
import { loosenedRules } from "../../machines/guardrails/loosens.ts";
import type { Facts } from "../../machines/guardrails/parts.ts";
import { type Scopes, strictness } from "../../machines/guardrails/rules.ts";
import { EffectClass, GuardrailDecision, Guardrails, GuardrailScope, Verdict } from "../../schemas/guardrails.ts";
import { everyday, unreadable, pushes, writesOutside } from "../support/shell-lines.ts";

const facts: Facts = {
  root: "/space/app",
  workdir: "/space/app",
  isolated: true,
  sandbox: "none",
  privateFolders: ["/run1/home", "/run1/temp", "/run1/scratch"],
  env: { HOME: "/run1/home", TMPDIR: "/run1/temp", STINT_ATTACH_DIR: "/run1/scratch/attach" },
};

const bash = (command: string, scopes: Scopes = {}, changes: Partial<Facts> = {}) =>
  decide({ name: "bash", input: { command } }, scopes, { ...facts, ...changes });

describe("by default, with no sandbox to rely on", () => {
  test.each(everyday)("allows %s", (line) => expect(bash(line)).toMatchObject({ verdict: "allow" }));

  test.each(pushes)("sees the push in %s", (line) => {
    expect(bash(line)).toMatchObject({ verdict: "prompt", effects: expect.arrayContaining(["gitPush"]) });
  });

  test.each(writesOutside)("denies %s", (line) => {
    expect(bash(line)).toMatchObject({ verdict: "deny", cause: { effect: "writeOutsideRoot" } });
  });

  test.each(unreadable)("cannot read %s", (line) => {
    expect(bash(line)).toMatchObject({ verdict: "prompt", cause: { effect: "unreadable" } });
  });
});

test.each([
  ["gh pr create --fill", "prCreate", "prompt"],
  ["gh -R acme/app pr create", "prCreate", "prompt"],
  ["gh api repos/acme/app/pulls -f title=x", "prCreate", "prompt"],
  ["glab mr new", "prCreate", "prompt"],
  ["gh pr merge 7 --squash", "prPublish", "prompt"],
  ["gh pr ready", "prPublish", "prompt"],
  ["gh api -X PUT repos/acme/app/pulls/7/merge", "prPublish", "prompt"],
  ["git commit -m x", "gitCommit", "allow"],
  ["curl -sS https://example.com", "networkEgress", "allow"],
  ["cat </dev/tcp/example.com/80", "networkEgress", "allow"],
  ["npm --prefix web i left-pad", "packageInstall", "allow"],
  ["python3 -m pip install requests", "packageInstall", "allow"],
  ["uv pip install ruff", "packageInstall", "allow"],
  ["yarn", "packageInstall", "allow"],
  ["rm -rf dist", "fileDelete", "allow"],
  ["make", "processSpawn", "allow"],
])("%s is %s: %s, unless a rule denies that", (line, effect, verdict) => {
  expect(bash(line).verdict).toBe(verdict);
  expect(bash(line, { workspace: { [effect]: "deny" } })).toMatchObject({ verdict: "deny", cause: { effect } });
});

test.each(["rm a.txt", "find . -name '*.o' -delete", "git clean -fd", "git reset --hard", "ls | xargs rm", 'rm "$f"'])(
  "%s prompts in the user's own folder, and not in a copy",
  (line) => {
    expect(bash(line, {}, { isolated: false, sandbox: "bubblewrap" })).toMatchObject({
      verdict: "prompt",
      cause: { effect: "fileDelete" },
    });
    expect(bash(line, {}, { sandbox: "bubblewrap" }).verdict).toBe("allow");
  },
);

test("a run's temporary files are its own to delete, wherever it works", () => {
  expect(bash("t=$(mktemp -d); trap 'rm -rf \"$t\"' EXIT; git clean -n", {}, { isolated: false }).verdict).toBe(
    "allow",
  );
});

test("clearing out /tmp prompts when the user's own folder is in it", () => {
  const inTemp = { root: "/tmp/app", workdir: "/tmp/app", isolated: false, sandbox: "bubblewrap" } as const;
  expect(bash("rm -rf /tmp/*", {}, inTemp)).toMatchObject({ verdict: "prompt", cause: { effect: "fileDelete" } });
});

test("a sandbox answers for paths that are not known, and bubblewrap has a /tmp of its own", () => {
  const verdicts = (line: string) =>
    (["none", "seatbelt", "bubblewrap"] as const).map((sandbox) => bash(line, {}, { sandbox }).verdict);
  expect(verdicts('make >"$(cat name)"')).toEqual(["prompt", "allow", "allow"]);
  expect(verdicts("make >/tmp/log")).toEqual(["deny", "deny", "allow"]);
  expect(verdicts("make >/etc/log")).toEqual(["deny", "deny", "deny"]);
});

test.each([
  { name: "write", input: { path: "src/a.ts" }, verdict: "allow" },
  { name: "write", input: { path: "/run1/scratch/notes" }, verdict: "allow" },
  { name: "write", input: { path: "/tmp/a" }, verdict: "deny" },
  { name: "edit", input: { path: "../app-two/a" }, verdict: "deny" },
  { name: "edit", input: { path: "link" }, touched: [{ path: "/etc/hosts" }], verdict: "deny" },
  { name: "apply_patch", input: {}, touched: [{ path: "a" }, { path: "../b" }], verdict: "deny" },
  { name: "apply_patch", input: {}, touched: [{ path: "a", deleted: true }], verdict: "prompt" },
  { name: "apply_patch", input: {}, verdict: "prompt" },
  { name: "bash", input: null, verdict: "prompt" },
  { name: "read", input: { path: "a" }, verdict: "allow" },
])("in place, $name with $input and $touched: $verdict", ({ verdict, ...call }) => {
  expect(decide(call, {}, { ...facts, isolated: false, sandbox: "bubblewrap" }).verdict).toBe(verdict);
});

describe("rules", () => {
  test("the decision names the part, the rule and its scope", () => {
    expect(
      bash("npm test && npm publish --tag next | tee log", { agent: { commands: { "npm publish": "deny" } } }),
    ).toEqual({
      verdict: "deny",
      reason: '`npm publish --tag next` is denied by the agent rule for "npm publish".',
      cause: { part: "npm publish --tag next", effect: "processSpawn", scope: "agent", prefix: "npm publish" },
      effects: ["processSpawn"],
    });
  });

  test.each<[string, Scopes, Verdict, string]>([
    ["the narrowest scope wins", { space: { gitPush: "allow" }, agent: { gitPush: "prompt" } }, "allow", "space"],
    [
      "also when it is stricter",
      { agent: { gitPush: "prompt" }, workspace: { commands: { "git push": "allow" } } },
      "prompt",
      "agent",
    ],
    [
      "a deny holds at any scope",
      { space: { commands: { "git push": "allow" } }, workspace: { gitPush: "deny" } },
      "deny",
      "workspace",
    ],
    ["and against a longer prefix", { agent: { commands: { git: "deny", "git push": "allow" } } }, "deny", "agent"],
    [
      "a command beats a class",
      { agent: { gitPush: "prompt", commands: { "git push origin": "allow" } } },
      "allow",
      "agent",
    ],
    ["the longer prefix wins", { agent: { commands: { git: "prompt", "git push": "allow" } } }, "allow", "agent"],
    ["a prefix is whole words", { agent: { commands: { "git push origin ma": "allow" } } }, "prompt", "default"],
    [
      "each class of a command counts",
      { space: { gitPush: "allow" }, workspace: { networkEgress: "prompt" } },
      "prompt",
      "workspace",
    ],
  ])("%s", (_, scopes, verdict, scope) => {
    expect(bash("git -C . push origin main", scopes)).toMatchObject({ verdict, cause: { scope } });
  });

  test.each([
    ["npm publish", "/usr/bin/npm --registry https://example.com publish", "deny"],
    ["npm publish", "sudo -u me sh -c 'npm \"pub\"lish'", "deny"],
    ["npm publish", "npm $task", "prompt"],
    ["npm publish", "npm run publish", "allow"],
    ["npm publish", "echo npm publish", "allow"],
    ["rm -rf", "rm -f build -r", "deny"],
    ["rm -rf", "rm -f *.log", "allow"],
    ["git commit --no-verify", "git commit -m x --no-verify", "deny"],
    ["kubectl delete", 'kubectl -n "$ns" get pods', "allow"],
    ["./deploy.sh", "bash scripts/deploy.sh prod", "deny"],
  ])("with %s denied, %s: %s", (prefix, line, verdict) => {
    expect(bash(line, { workspace: { commands: { [prefix]: "deny" } } }).verdict).toBe(verdict);
  });

  test("allowing a command allows neither its neighbours, nor what it runs, nor writing outside", () => {
    const scopes: Scopes = {
      agent: { processSpawn: "prompt", commands: { "npm test": "allow", cp: "allow", bash: "allow" } },
    };
    const lines = ["npm test", "npm test; make", "npm test $(make)", 'bash -c "$x"', "npm test >/etc/x", "cp a /etc/x"];
    expect(lines.map((line) => bash(line, scopes).verdict)).toEqual([
      "allow",
      "prompt",
      "prompt",
      "prompt",
      "deny",
      "deny",
    ]);
  });

  test.each([
    { gitpush: "allow" },
    { gitPush: "ask" },
    { commands: { "git *": "deny" } },
    { commands: { "": "deny" } },
  ])("%j is refused", (rules) => expect(Guardrails.safeParse(rules).success).toBe(false));
});

test.each([
  ["deep nesting", `${"$(".repeat(5000)}git push${")".repeat(5000)}`],
  ["endless eval", "a='eval $a'; eval $a"],
  ["nested loops", `${"for i in 1 2 3 4 5 6 7 8 9; do ".repeat(12)}:${"; done".repeat(12)}`],
  ["a doubling variable", `a=x; ${"a=$a$a; ".repeat(60)} $a`],
  ["an ever longer path", `${"cd a;".repeat(100_000)} touch x`],
  ["countless variables", `read ${Array.from({ length: 50_000 }, (_, at) => `v${at}`).join(" ")}; $v1`],
  ["a line past the limit", `echo ${"x".repeat(1_000_000)}`],
])("%s fails closed", (_, line) => expect(bash(line).verdict).toBe("prompt"));

test("any text gets a well-formed decision on one line", async () => {
  const tokens = [
    ..."\n\0\u001b\"'`\\(){}[]<>|&;$#*~=".split(""),
    "$(",
    "${",
    "<<E",
    "E",
    "\ud83d",
    "git",
    "bash -c",
    "eval",
    "cd",
    "xargs",
    "find",
    "for",
    "do",
    "rm",
    " ",
    " ",
  ];
  const lines = fc.array(fc.constantFrom(...tokens), { maxLength: 25, size: "max" }).map((parts) => parts.join(""));
  await fc.assert(
    fc.property(lines, (line) => {
      const { reason } = GuardrailDecision.parse(bash(line));
      expect(reason.isWellFormed() && !/\p{Cc}/u.test(reason)).toBe(true);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

describe("loosening", () => {
  test.each<[Guardrails, Guardrails, string[]]>([
    [{}, { gitPush: "allow", commands: { "gh pr": "allow" } }, ["gitPush", "gh pr"]],
    [{}, { writeOutsideRoot: "prompt" }, ["writeOutsideRoot"]],
    [{ gitCommit: "deny", commands: { rm: "prompt" } }, { gitCommit: "prompt" }, ["gitCommit", "rm"]],
    [{}, { gitPush: "deny", networkEgress: "prompt", commands: { rm: "prompt" } }, []],
    [{ gitPush: "allow", commands: { rm: "allow" } }, { commands: { rm: "allow" } }, []],
  ])("from %j to %j: %j", (before, after, loosened) => expect(loosenedRules(before, after)).toEqual(loosened));

  test("a change that is not reported lets nothing more through, whatever the other scopes say", async () => {
    const verdict = fc.constantFrom(...Verdict.options);
    const some = (keys: readonly string[]) => fc.dictionary(fc.constantFrom(...keys), verdict, { maxKeys: 2 });
    const rules = fc
      .tuple(some(EffectClass.options), some(["git", "git push", "git push -f", "rm"]))
      .map(([classes, commands]): Guardrails => ({ ...classes, commands }));
    const lines = ["git push origin -f", "git commit", "git $x", "rm a", "rm /etc/a", "npm i"];
    await fc.assert(
      fc.property(
        fc.record({ space: rules, agent: rules, workspace: rules }),
        fc.constantFrom(...GuardrailScope.options),
        rules,
        (scopes, scope, after) => {
          fc.pre(loosenedRules(scopes[scope], after).length === 0);
          const looser = lines.filter(
            (line) =>
              strictness(bash(line, { ...scopes, [scope]: after }).verdict) < strictness(bash(line, scopes).verdict),
          );
          expect(looser).toEqual([]);
        },
      ),
      { seed: 1, numRuns: 300 },
    );
  });
});

test("a rule names an MCP server or one of its tools, and the tool's rule comes first", () => {
  const commands = { mcp__tracker: "prompt", mcp__tracker__search: "allow", mcp: "deny" } as const;
  const verdictOn = (name: string, agent: Guardrails) => decide({ name, input: {} }, { agent }, facts).verdict;
  const names = ["mcp__tracker__close", "mcp__tracker__search", "mcp__tracker__search_all", "mcp__trackers__close"];

  expect(names.map((name) => verdictOn(name, { commands }))).toEqual(["prompt", "allow", "prompt", "allow"]);
  expect(verdictOn("mcp__wiki__edit", { mcpCall: "deny" })).toBe("deny");
});

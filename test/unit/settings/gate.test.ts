import { describe, expect, test } from "vitest";
import { changesBetween } from "../../../machines/workspace/changes.ts";
import { takeHarmless } from "../../../machines/workspace/gate.ts";
import { applySettings, offerSettings, workspaceEntity } from "../../../machines/workspace/workspace.ts";
import type { NewWorkspaceEvent } from "../../../schemas/events/workspace.ts";

const take = (held: object, offered: object): any => takeHarmless(held, offered);
const waiting = (held: object, offered: object) =>
  changesBetween(take(held, offered), offered).map(({ setting }) => setting);

describe("a stint.yaml that is offered and not applied", () => {
  test("gives its limits, prompts, models, agents and stricter rules", () => {
    const offered = {
      team_brief: "Be brief.",
      guardrails: { gitPush: "deny", commands: { "npm publish": "prompt" } },
      defaults: { model: "openai/qwen3", max_turns: 5, network: "off", tools: ["read", "bash"] },
      models: { "openai/qwen3": { ctx_window: 32_000 } },
      agents: { coder: { system_prompt: "Code.", tools: ["read"] }, reviewer: {} },
    };
    expect(take({ defaults: { max_turns: 9, role: "old" }, agents: { gone: {} } }, offered)).toEqual(offered);
  });

  test("gives nothing that grants power, and nothing unknown", () => {
    const powers = { sandbox: "off", sandbox_readable: ["~/x"], env: { A: "1" }, secrets: ["T"], new_one: 1 };
    const offered = {
      repositories: { other: "/other" },
      worktrees: { setup: "make", include: [".env"] },
      notify: [{ webhook: "http://127.0.0.1/" }],
      constructor: 1,
      defaults: powers,
      models: { openai: { new_one: 1 } },
      agents: { coder: { ...powers, mcp_servers: { a: { command: "a" } }, guardrails: { gitPush: "allow" } } },
    };
    const nothing = { worktrees: {}, defaults: {}, models: { openai: {} }, agents: { coder: { guardrails: {} } } };
    expect(take({}, offered)).toEqual(nothing);
  });

  test("leaves what was applied as it is, even when the file drops it", () => {
    const held = {
      guardrails: { gitPush: "deny", commands: { curl: "deny" } },
      worktrees: { setup: "npm ci" },
      defaults: { network: "off", tools: ["read"] },
      agents: { coder: { secrets: ["T"], guardrails: { prCreate: "deny" } } },
    };
    expect(take(held, {})).toEqual(held);
  });

  test("takes the rules that tighten from among those that loosen", () => {
    const held = { guardrails: { gitPush: "deny", prCreate: "allow" } };
    const offered = { guardrails: { gitCommit: "deny", commands: { rm: "allow", curl: "deny" } } };
    expect(take(held, offered).guardrails).toEqual({ gitPush: "deny", gitCommit: "deny", commands: { curl: "deny" } });
    expect(waiting(held, offered)).toEqual(["guardrails.commands.rm", "guardrails.gitPush"]);
  });

  test("cannot loosen the defaults through an agent's own settings, nor an agent's through the defaults", () => {
    const strict = { network: "off", tools: ["read"], guardrails: { gitPush: "deny" } };
    const loose = { network: "on", tools: ["read", "bash"], guardrails: {} };
    const through = take({ defaults: strict }, { defaults: strict, agents: { a: loose } });
    expect(through.agents.a).toEqual({ guardrails: { gitPush: "deny" } });

    const defaults = { sandbox: "off", guardrails: { gitPush: "allow" } };
    const own = { sandbox: "auto", guardrails: {} };
    expect(take({ defaults, agents: { a: own } }, { defaults, agents: { a: {} } }).agents.a).toEqual(own);
  });

  test("gives a pipeline without its triggers, and does not change one that starts by itself", () => {
    const nightly = { on: [{ cron: "0 2 * * *" }], steps: { a: { shell: "make" } } };
    expect(waiting({}, { pipelines: { nightly } })).toEqual(["pipelines.nightly.on"]);
    const changed = { pipelines: { nightly: { ...nightly, steps: { a: { shell: "other" } } } } };
    expect(take({ pipelines: { nightly } }, changed)).toEqual({ pipelines: { nightly } });
  });
});

describe("a workspace's name", () => {
  const fold = (state: typeof workspaceEntity.initial, events: NewWorkspaceEvent[]) =>
    events.reduce((before, event) => workspaceEntity.evolve(before, { ...event, at: "" }), state);
  const offer = (state: typeof workspaceEntity.initial, folder: string) =>
    fold(state, offerSettings(state, "acme", { settings: { team_brief: folder }, folder }));

  test("belongs to the first folder that uses it, and to those where settings were applied", () => {
    const first = offer(workspaceEntity.initial, "/a");
    expect(() => offer(first, "/b")).toThrow("was set up in /a, not in /b");
    const moved = fold(first, applySettings(first, { settings: {}, folder: "/b" }));
    expect(offer(moved, "/a")).toMatchObject({ folder: "/b", settings: { team_brief: "/a" } });
  });

  test("cannot be claimed once it holds power, even if it has no folder", () => {
    const { initial } = workspaceEntity;
    const applied = fold(initial, applySettings(initial, { settings: { defaults: { secrets: ["T"] } } }));
    expect(() => offer(applied, "/b")).toThrow("was set up elsewhere");
  });
});

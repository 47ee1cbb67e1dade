import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { probeSandbox } from "../../../infra/sandbox/probe.ts";
import { hurryAwakeClocks } from "../../support/clock.ts";
import { isRunning } from "../../support/processes.ts";
import { call, scripted, useStint } from "../../support/stint.ts";
import { standInsFor } from "./stand-in.ts";

/** Without one, `network: off` is refused. */
const hasSandbox = (await probeSandbox()).kind !== "none";

const stint = useStint();
const { start, run } = standInsFor(stint, "claude-code");

describe("endings", () => {
  test("a program that hangs after its result is ended, and the run completes", async () => {
    const { report } = await run(async ({ claude, send, hang }) => {
      send({ type: "something_new" });
      console.log("not JSON");
      await claude.prompt();
      claude.result("Finished.");
      await hang();
    });
    expect(report).toMatchObject({ status: "completed", answer: "Finished.", turns: 1 });
    expect(isRunning(report.runs[0]!.pid!)).toBe(false);
  });

  test("one that exits 0 with no result has failed, and its log has no token", async () => {
    const { report } = await run(async ({ claude }) => {
      await claude.prompt();
      console.error(`Giving up on ${process.env.ANTHROPIC_API_KEY}`);
      process.exit(0);
    });
    expect(report).toMatchObject({ status: "error", errorFamily: "processLost", errorCode: "adapter_exited" });
    expect(report.error).toMatch(/exited with code 0 and no result.* It said: Giving up on \[redacted\]$/);
    await expect.poll(() => readFileSync(report.runs[0]!.logPath!, "utf8")).toBe("Giving up on [redacted]\n");
  });

  test("a success that is an error is an error", async () => {
    const { report } = await run(async ({ claude }) => {
      await claude.prompt();
      claude.result("API Error:\n500", { is_error: true });
    });
    expect(report).toMatchObject({ status: "error", error: expect.stringMatching(/failed: API Error: 500$/) });
  });

  test("one that is missing or not logged in gives one line", async () => {
    const missing = await run(async () => {}, { settings: { command: "no-such-agent --flag" } });
    const loggedOut = await run(async ({ claude, send }) => {
      await claude.prompt();
      send({ type: "assistant", error: "authentication_failed", message: { content: [] } });
    });
    expect(missing.report.error).toMatch(/^The program no-such-agent was not found.*Install it.*$/);
    expect(loggedOut.report.error).toMatch(/^.* is not logged in\. .*$/);
  });

  test("one that knows no turn limit is stopped at Stint's, continued, and asked for a finale", async () => {
    const { report, notes } = await run(
      async ({ claude, note, next }) => {
        let isInterrupted = false;
        const interrupted = next(({ request }) => request?.subtype === "interrupt").then(() => (isInterrupted = true));
        note(await claude.prompt());
        for (let turn = 1; !isInterrupted; turn++) {
          claude.say(`m${turn}`, {
            type: "tool_use",
            id: `c${turn}`,
            name: "Bash",
            input: { command: `echo ${turn}` },
          });
          const answer = await Promise.race([claude.ask(`c${turn}`, "Bash", { command: `echo ${turn}` }), interrupted]);
          if (answer.response?.behavior === "allow") claude.toolResult(`c${turn}`, `ran ${turn}`);
        }
        claude.result("", { subtype: "error_during_execution" });
        note(await claude.prompt());
        claude.result("So far.");
      },
      { settings: { max_turns: 2, turn_limit_restarts: 1 } },
    );
    expect(report).toMatchObject({ status: "turn_limit", answer: "So far.", turns: 4, restarts: 1 });
    expect(notes()).toEqual([
      "Do the task.",
      "[Auto-continuation 1]\n\nDo the task.",
      expect.stringContaining("all your turns"),
    ]);
  });

  test("the watchdog ends one that falls silent, and a pause stops it before that", async () => {
    const started = await start(async ({ claude, next }) => {
      await next(({ request }) => request?.subtype === "interrupt");
      claude.result("");
    });
    await started.reaches("adapter.started");
    await started.command("pause");
    await started.reaches("run.waiting");
    await started.command("resume");
    await started.reaches("adapter.started", 2);
    hurryAwakeClocks(10_000);
    const report = await started.ending();

    expect(report).toMatchObject({ status: "error", errorFamily: "silentRun" });
    expect(isRunning(report.runs[0]!.pid!)).toBe(false);
  });

  test("as a subagent that fails, it does not read as a success", async () => {
    const script = [call("task", { prompt: "Help.", agent: "helper" }), "Noted."];
    const agents = { lead: {}, helper: { adapter: "claude-code", command: "true" } } as const;
    const { model, runId } = await stint.run(script, { agent: "lead", workspaceSettings: { agents } });

    expect(model.requests[1]?.last.text).toContain("did not finish its task (adapter_exited)");
    expect((await stint.show(`${runId}-s1`)).runs[0]?.adapter).toBe("claude-code");
  });

  test("the time limit ends one that says nothing", async () => {
    const { report } = await run(
      async ({ claude, next }) => {
        await next(({ request }) => request?.subtype === "interrupt");
        claude.result("");
      },
      { settings: { max_seconds: 0.5 } },
    );
    expect(report.status).toBe("time_limit");
  });
});

describe("cost", () => {
  test("usage that each block repeats, and a running total, are counted once", async () => {
    const { report } = await run(async ({ claude }) => {
      const usage = { input_tokens: 600, cache_read_input_tokens: 400, output_tokens: 100 };
      await claude.prompt();
      claude.say("m1", { type: "text", text: "Looking." }, usage);
      for (const id of ["a", "b"]) {
        claude.say("m1", { type: "tool_use", id, name: "Read", input: { file_path: id } }, usage);
        await claude.ask(id, "Read", { file_path: id });
        claude.toolResult(id, "text");
      }
      claude.say("m2", { type: "text", text: "Done." }, usage);
      claude.result("Done.", { total_cost_usd: 99, num_turns: 99, usage });
    });
    expect(report).toMatchObject({ status: "completed", usage: { inputTokens: 2000, outputTokens: 200 } });
    expect(report.costCents).toBeCloseTo(4);
  });

  test("a call that is no turn is paid for, and refused past the limit", async () => {
    const { report, notes, model } = await run(
      async ({ claude, note, ...kit }) => {
        await claude.prompt();
        for (let n = 0; n < 3; n++) note((await kit.callModel("Give a title.", {})).status);
        claude.result("Done.");
      },
      { settings: { max_cost_cents: 1.5 }, script: [{ text: "Title", usage: { inputTokens: 1000, outputTokens: 0 } }] },
    );
    expect([notes(), model.requests.length]).toEqual([[200, 200, 400], 2]);
    expect(report.costCents).toBeCloseTo(2);
  });

  test("a reply that breaks off counts towards the cost limit", async () => {
    const { report, model } = await run(
      async ({ claude, ...kit }) => {
        await claude.prompt();
        await kit.callModel("Go.");
      },
      { settings: { max_cost_cents: 0.5 }, script: [{ text: "word ".repeat(100), fault: "cut" }] },
    );
    expect(report).toMatchObject({ status: "budget_limit", turns: 0, usage: { estimated: true } });
    expect(model.requests).toHaveLength(1);
  });

  test.runIf(hasSandbox)("with the network off, the provider is not asked to use the web either", async () => {
    const { model } = await run(
      async ({ claude, ...kit }) => {
        await claude.prompt();
        const tools = [
          { name: "Bash", input_schema: {} },
          { type: "web_search_20250305", name: "web_search" },
        ];
        await kit.callModel("Go.", { tools, mcp_servers: [] });
        claude.result("Done.");
      },
      { settings: { network: "off" } },
    );
    expect(model.requests[0]!.raw).toContain('"Bash"');
    expect(model.requests[0]!.raw).not.toMatch(/web_search|mcp_servers/);
  });

  test("an agent that goes on after every answer uses up its turns", async () => {
    const { report, model } = await run(
      async ({ claude, next, ...kit }) => {
        await claude.prompt();
        void next(({ request }) => request?.subtype === "interrupt").then(() => process.exit(0));
        for (;;) await kit.callModel("Go on.");
      },
      { settings: { max_turns: 3 }, script: ["More."] },
    );
    expect(report).toMatchObject({ status: "turn_limit", turns: 3 });
    expect(model.requests.map(({ toolChoice }) => toolChoice)).toEqual(["auto", "auto", "auto", "none"]);
  });
});

describe("the proxy", () => {
  test.each(hasSandbox ? (["on", "off"] as const) : (["on"] as const))(
    "opens the run's model only, to the run's token only, with the network %s",
    async (network) => {
      const { report, notes, model } = await run(
        async ({ claude, note, ...kit }) => {
          await claude.prompt();
          note(JSON.stringify(process.env).includes("made-up-"));
          note((await kit.post("/v1/messages", {}, "another-token")).status);
          note((await kit.post("/v1/files", {})).status);
          note((await kit.post("/v1/messages", "no object")).status);
          note((await kit.callModel("Hello.")).text.match(/"text":"\w+/g));
          claude.result("Whole.");
        },
        { settings: { network }, script: [{ text: "Partial", fault: "cut" }, "Whole"] },
      );
      expect(notes()).toEqual([false, 401, 404, 400, ['"text":"Whole']]);
      expect(report).toMatchObject({ status: "completed", answer: "Whole", turns: 1 });
      expect(model.requests[1]).toMatchObject({
        model: "claude-sonnet-4-5",
        headers: { "x-api-key": model.env.ANTHROPIC_API_KEY },
      });
    },
  );

  test("uses the agent's own key where it has one, and keeps secrets from the model", async () => {
    const own = await scripted(["Done."]);
    await stint.platform.credentials.secrets.put("own-key", "TEAM_KEY", "made-up-team-key");
    await stint.platform.credentials.secrets.put("own-key", "NPM_TOKEN", "made-up-npm-token");
    const settings = { model_access: { anthropic: { secret: "TEAM_KEY", base_url: own.url } }, secrets: ["NPM_TOKEN"] };
    const { report, model } = await run(
      async ({ claude, ...kit }) => {
        await claude.prompt();
        await kit.callModel(`${process.env.NPM_TOKEN} ${process.env.TEAM_KEY}`);
        claude.result("Done.");
      },
      { workspace: "own-key", settings },
    );
    expect(own.requests).toMatchObject([
      { headers: { "x-api-key": "made-up-team-key" }, last: { text: "[redacted] undefined" } },
    ]);
    expect([model.requests.length, report.runs[0]?.credentialSource]).toEqual([0, "adapter"]);
  });

  test("a key that the provider refuses ends the run with the harness's line", async () => {
    const { report } = await run(
      async ({ claude, next, ...kit }) => {
        void next(({ request }) => request?.subtype === "interrupt").then(() => process.exit(0));
        await claude.prompt();
        await kit.callModel("Hello.");
      },
      { script: [{ status: 401 }] },
    );
    expect(report).toMatchObject({ status: "error", errorCode: "bad_key" });
  });
});

describe("calls", () => {
  test("each is ruled on, and a request that cannot be read is denied", async () => {
    const { report, notes } = await run(async ({ claude, note, fs }) => {
      await claude.prompt();
      fs.symlinkSync("..", "link");
      for (const path of ["inside.txt", "link/outside.txt"]) {
        const { response } = await claude.ask(path, "Write", { file_path: path });
        note(response.behavior);
        claude.toolResult(path, "Written.");
      }
      note(
        (await claude.control({ subtype: "hook_callback", input: "broken" })).response.hookSpecificOutput
          .permissionDecision,
      );
      note((await claude.control({ subtype: "something_new" })).subtype);
      claude.result("Done.");
    });
    expect(notes()).toEqual(["allow", "deny", "deny", "error"]);
    expect(report.denied).toMatchObject([{ tool: "Write", reason: expect.stringContaining("writeOutsideRoot") }]);
  });

  test("a loop is steered, and steering arrives once, as the next prompt", async () => {
    const started = await start(
      async ({ claude, next, note, fs, ...kit }) => {
        const interruptions = async () => {
          await next(({ request }) => request?.subtype === "interrupt");
          claude.result("", { subtype: "error_during_execution" });
          await interruptions();
        };
        void interruptions();
        for (;;) {
          note(await claude.prompt());
          for (let reply; (reply = await kit.callModel("Go on.").catch(() => undefined));) {
            const id = /"tool_use","id":"([\w-]+)/.exec(reply.text)?.[1];
            if (!id) return claude.result("Done.");
            await claude.ask(id, "Bash", { command: "true" });
            while (!fs.existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 20));
            claude.toolResult(id, "same");
          }
        }
      },
      { script: (_, index) => (index < 3 ? call("Bash", { command: "true" }) : "Done.") },
    );
    await started.reaches("tool.started");
    await started.steer("Mind the gap.");
    await started.reaches("run.steered");
    writeFileSync(started.path("go"), "");

    expect(await started.ending()).toMatchObject({ status: "completed", turns: 4 });
    expect(started.notes()).toEqual([
      "Do the task.",
      "Mind the gap.",
      expect.stringMatching(/^\[Stint\].*(same|repeat)/),
    ]);
  });
});

test.each([
  [{ adapter: "acp" }, "Go.", /needs a program/],
  [{ adapter: "claude-code", model: "openai/qwen3" }, "Go.", /only Anthropic's API/],
  [{ adapter: "claude-code" }, "/goal Go.", /\/goal needs the harness/],
] as const)("%o with %s is refused", async (defaults, prompt, message) => {
  await expect(stint.start([], { prompt, workspaceSettings: { defaults } })).rejects.toThrow(message);
});

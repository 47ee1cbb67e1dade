import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findFreePort } from "../../infra/local/ports.ts";
import { launchBrowser } from "../support/browser.ts";
import { TestCli } from "../support/cli.ts";
import { commit, git } from "../support/repositories.ts";
import { type ScriptedReply, type ScriptedRequest, startScriptedModel } from "../support/scripted-model.ts";

const SETTINGS = `
workspace: acme
defaults: { model: anthropic/claude-sonnet-4-5, turn_limit_restarts: 2, ctx_window: 20000 }
agents:
  coder: { role: engineer, max_turns: 12, monthly_budget_cents: 100 }
  reviewer: { role: reviewer, soft_turn_budget: 15, monthly_budget_cents: 50 }
guardrails: { commands: { "./deploy.sh": prompt } }
pipelines:
  release:
    steps:
      changelog: { agent: coder, prompt: Write the changelog. }
      audit: { agent: reviewer, prompt: Audit the dependencies. }
      check: { needs: [changelog, audit], shell: ls }
      sign-off: { needs: [check], approval: Release version 1.4? }
      announce: { needs: [sign-off], message: Released. }
`;

export type Turn = ScriptedReply | string | (() => Promise<ScriptedReply | string>);

/** A real server in a project, a browser that is signed in to it, and a model that plays a script for each task. */
export async function openTeam() {
  const scripts = new Map<string, Turn[]>();
  const play = (request: ScriptedRequest) => {
    const [task, script] = [...scripts].find(([task]) => request.messages[0]!.text.includes(task)) ?? ["", ["Done."]];
    const continuations = Number(/\[Auto-continuation (\d)]/.exec(request.messages[0]!.text)?.[1] ?? 0);
    const turn = script[continuations * 12 + request.replies] ?? `Nothing more to do for: ${task}`;
    return typeof turn === "function" ? turn() : turn;
  };
  const [model, browser, port] = await Promise.all([startScriptedModel(play), launchBrowser(), findFreePort()]);
  const cli = await new TestCli().open(model.env);
  cpSync(new URL("../../docs/demo/repository", import.meta.url), cli.cwd, { recursive: true });
  writeFileSync(join(cli.cwd, "stint.yaml"), SETTINGS);
  git(cli.cwd, "init", "--quiet");
  commit(cli.cwd);

  async function serve() {
    const server = cli.stint(["serve", "--port", String(port)], {
      env: { ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined },
    });
    await new Promise<void>((resolve, reject) => {
      for (const stream of [server.stdout, server.stderr])
        stream.on("data", (text) => /\bready\b/.test(text) && resolve());
      void server.then(({ stderr }) => reject(new Error(stderr)));
    });
    return { server };
  }
  let { server } = await serve();
  const { url } = await cli.json(["ui"]);
  const page = await (await browser.newContext({ viewport: { width: 1360, height: 820 } })).newPage();
  await page.goto(url);

  return {
    cli,
    model,
    page,
    scripts,
    open: (path: string) => page.goto(`http://127.0.0.1:${port}/w/acme${path}`),
    async start(task: string, script: Turn[], ...options: string[]): Promise<{ runId: string; spaceId: string }> {
      scripts.set(task, script);
      return cli.json(["run", "--agent", "coder", "--detach", ...options, task]);
    },
    async kill() {
      server.kill("SIGKILL");
      await server;
    },
    async restart() {
      ({ server } = await serve());
    },
    async close() {
      await browser.close();
      await cli.close();
      await model.close();
    },
  };
}

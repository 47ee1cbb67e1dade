import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { expect, test, vi } from "vitest";
import { useCli } from "../support/cli.ts";
import { startSink } from "../support/sink.ts";
import { scripted } from "../support/stint.ts";
import { soon } from "../support/waiting.ts";

const cli = useCli({ seeded: true });

test("a team caps an agent, hears of it on its webhook, and raises the cap", async () => {
  const sink = await startSink();
  const { env } = await scripted(() => ({ text: "Fixed it.", usage: { inputTokens: 250, outputTokens: 0 } }));
  const writeSettings = (cents: number) =>
    writeFileSync(
      join(cli.cwd, "stint.yaml"),
      `defaults: { price: { input: 10000, output: 0 } }
agents: { coder: { monthly_budget_cents: ${cents} }, reviewer: {} }
notify: [{ webhook: "${sink.url}" }]`,
    );
  const shown = async (...args: string[]) => (await cli.stint(args, { env })).stdout;

  writeSettings(200);
  await shown("config", "apply");
  await shown("run", "--agent", "coder", "Fix it.");
  await vi.waitFor(() => expect(sink.received).toHaveLength(3), soon);
  const signed = new Webhook(await shown("notice", "secret"));
  for (const { body, headers } of sink.received)
    expect(signed.verify(body, headers)).toHaveProperty("data.agent", "coder");

  expect(await shown("budget")).toMatch(/coder +1 +\$2\.50 +\$2\.00 +125%/);
  await vi.waitFor(
    async () =>
      expect(await shown("agent", "ls")).toMatch(
        /coder +idle .* paused: The agent coder has spent.*\nreviewer +never run/,
      ),
    soon,
  );
  await vi.waitFor(
    async () =>
      expect(await shown("notice", "ls")).toMatch(/BudgetThresholdCrossed .* coder has reached its monthly cap/),
    soon,
  );

  writeSettings(1000);
  await vi.waitFor(
    async () =>
      expect(await shown("agent", "show", "coder")).toMatch(/active\n\nSpent this month: \$2\.50 of \$10\.00/),
    soon,
  );
});

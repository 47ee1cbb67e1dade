import { expect, onTestFinished, test, vi } from "vitest";
import { becomesTrueWithin } from "../../../infra/async/pause.ts";
import { newId } from "../../../infra/new-id.ts";
import { standingEntity } from "../../../machines/agent/standing.ts";
import { REMEMBERED_RUNS } from "../../../machines/budget/ledger.ts";
import { uuidOf } from "../../../machines/workspace/agents.ts";
import type { WorkRequest } from "../../../schemas/events/work.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import type { WorkspaceSettings } from "../../../schemas/settings/workspace.ts";
import { chargeOnce } from "../../../services/budget-evaluator/charge-once.ts";
import { costing, priced, type Script } from "../../support/scripted-model.ts";
import { call, gate, scripted, useStint } from "../../support/stint.ts";
import { soon } from "../../support/waiting.ts";
import { caughtUp, dataOf, monthOf, repeatEvents } from "./support.ts";

const stint = useStint({ worker: { maxRuns: 200 } });

/** A workspace whose model charges as many cents as the prompt says. */
async function workspaceWith(settings: WorkspaceSettings, script?: Script) {
  const workspace = newId("ws");
  const model = await scripted(
    script ?? (({ messages }) => ({ ...costing(Number(messages[0]!.text)), text: "Done." })),
  );
  const configure = (next: WorkspaceSettings) =>
    stint.configure(workspace, { ...next, defaults: { ...priced, ...next.defaults } });
  await configure(settings);
  const credentials = callerCredentials(model.env);
  const start = async (cents: number, agent?: string) => {
    const runId = newId("run");
    const body = {
      workspace,
      runId,
      agent,
      prompt: String(cents),
      folder: stint.newFolder(),
      inPlace: true,
      credentials,
    };
    await stint.client.call("POST /v1/runs", { body });
    return runId;
  };
  const standing = (agent = "default") => stint.platform.entities.load(standingEntity, uuidOf(workspace, agent));
  return {
    workspace,
    configure,
    start,
    standing,
    spend: async (cents: number, agent?: string) => (await stint.wait(await start(cents, agent))).report,
    incidents: () => dataOf(stint, workspace, "BudgetThresholdCrossed"),
    untilSpent: (spentCents: number) =>
      vi.waitFor(async () => expect(await monthOf(stint, workspace)).toMatchObject({ spentCents }), soon),
    untilPauses: (count: number, agent?: string) =>
      vi.waitFor(async () => expect((await standing(agent)).pauses).toHaveLength(count), soon),
    untilHeld: (runId: string) => vi.waitFor(async () => expect((await standing()).heldRunIds).toContain(runId), soon),
    /** Work that starts by itself, as a follow-up or a goal's segment does. */
    async startAutomatic(task: string, wake: WorkRequest["wake"] = { reason: "followUp" }) {
      const [runId, spaceId] = [newId("run"), newId("space")];
      const credentialRef = await stint.platform.credentials.keepCaller(runId, credentials!);
      const data = { runId, spaceId, task, wake, askedBy: "test", steers: false, automatic: true, credentialRef };
      const origin = { workspace, correlationId: runId };
      await stint.platform.journal.send({ kind: "ticket", id: runId }, origin, [{ type: "work.requested", data }]);
      // The API would look for an unknown run in Postgres, and wait for a database that is not there.
      await vi.waitFor(async () => expect(await stint.events(runId)).not.toEqual([]), soon);
      return runId;
    },
  };
}

const resume = (workspace: string) =>
  stint.client.call("POST /v1/workspaces/{workspace}/agents/{agent}/resume", {
    params: { workspace, agent: "default" },
    body: {},
  });

test("200 runs that finish at once across both thresholds give one incident for each, and share commits", async () => {
  const all = gate();
  const team = await workspaceWith({ defaults: { monthly_budget_cents: 150 } }, async (_request, index) => {
    if (index === 199) all.open();
    await all.opened;
    return { ...costing(1), text: "Done." };
  });
  await Promise.all(Array.from({ length: 200 }, () => team.start(1)));
  await team.untilSpent(200);
  await team.untilPauses(1);

  const { incidents, agents, month } = await monthOf(stint, team.workspace);
  expect(incidents.map(({ level }) => level)).toEqual(["soft", "hard"]);
  expect(agents).toMatchObject([{ agent: "default", runs: 200, cap: { capCents: 150, softPercent: 80 } }]);
  let commits = 0;
  for await (const _ of stint.platform.journal.read({ kind: "budget", id: `${team.workspace}-${month}` })) commits++;
  expect(commits).toBeLessThan(200);
});

test("at the cap a person's run still goes, what starts by itself waits, and resuming by hand lasts", async () => {
  const team = await workspaceWith({ defaults: { monthly_budget_cents: 10 } });
  await team.spend(8);
  await vi.waitFor(async () => expect(await team.incidents()).toMatchObject([{ level: "soft", spentCents: 8 }]), soon);
  expect((await team.standing()).pauses).toEqual([]);
  await team.spend(2);
  await team.untilPauses(1);

  const held = await team.startAutomatic("1");
  await team.untilHeld(held);
  expect(await team.spend(1)).toMatchObject({ status: "completed" });
  expect(await stint.show(held)).toMatchObject({ status: "pending" });

  expect(await resume(team.workspace)).toMatchObject({ status: "active" });
  await team.untilSpent(12);
  await repeatEvents(stint, team.workspace);
  await caughtUp(stint, "budget-evaluator");
  expect((await team.standing()).pauses).toEqual([]);
  expect(await monthOf(stint, team.workspace)).toMatchObject({ spentCents: 12, incidents: [{}, { level: "hard" }] });
});

test("a gate holds a person's run too, a raised cap lets it go, and the new cap has its own incidents", async () => {
  const policy = (monthly_budget_cents: number) => ({
    defaults: { monthly_budget_cents: 1000, budget_policy: { monthly_budget_cents, soft_percent: 50, gate: true } },
  });
  const team = await workspaceWith(policy(10));
  await team.spend(10);
  await team.untilPauses(1);
  const held = await team.start(20);
  await team.untilHeld(held);
  const told = stint.client.stream("GET /v1/runs/{runId}/stream", {
    params: { runId: held },
    query: { follow: false },
  });
  const items = await Array.fromAsync(told);
  expect(items).toMatchObject([{ type: "debug", message: expect.stringContaining("stint agent resume") }]);

  await team.configure(policy(30));
  await team.untilSpent(30);
  await team.untilPauses(1);
  const { incidents } = await monthOf(stint, team.workspace);
  expect(incidents.map(({ level, capCents }) => `${level} ${capCents}`)).toEqual([
    "soft 10",
    "hard 10",
    "soft 30",
    "hard 30",
  ]);
});

test("a workspace's cap pauses all its agents, new ones too, and lifting it leaves a person's pause", async () => {
  const budget_policy = { monthly_budget_cents: 10 };
  const team = await workspaceWith({ budget_policy, agents: { a: {}, b: {}, c: {} } });
  await Promise.all([team.spend(5, "a"), team.spend(5, "b")]);
  await team.untilPauses(1, "c");
  await team.configure({ budget_policy, agents: { a: {}, b: {}, c: {}, d: {} } });
  await team.untilPauses(1, "d");

  const params = { workspace: team.workspace, agent: "a" };
  await stint.client.call("POST /v1/workspaces/{workspace}/agents/{agent}/pause", { params, body: { by: "ops" } });
  await team.configure({ agents: { a: {}, b: {}, c: {}, d: {} } });
  await Promise.all([team.untilPauses(1, "a"), team.untilPauses(0, "b"), team.untilPauses(0, "d")]);
  expect((await team.standing("a")).pauses).toMatchObject([{ reason: "Paused by ops." }]);
});

test("at the turn of the month held work starts, and the count begins again", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2031-12-31T23:59:59.900Z") });
  onTestFinished(() => void vi.useRealTimers());
  const clock = (at: string) => vi.setSystemTime(new Date(at));
  const untilTrue = (ask: () => Promise<boolean>) => expect(becomesTrueWithin(soon.timeout, ask)).resolves.toBe(true);
  const team = await workspaceWith({ defaults: { budget_policy: { monthly_budget_cents: 10, gate: true } } });
  await team.spend(10);
  // vi.waitFor would move the fake clock.
  await untilTrue(async () => (await team.standing()).pauses.length === 1);
  const held = await team.start(9);
  await untilTrue(async () => (await team.standing()).heldRunIds.includes(held));

  clock("2032-01-01T00:00:00.000Z");
  await team.untilSpent(9);
  await vi.waitFor(async () => expect(await team.incidents()).toHaveLength(3), soon);
  expect(await monthOf(stint, team.workspace)).toMatchObject({ month: "2032-01", incidents: [{ level: "soft" }] });
  expect(await monthOf(stint, team.workspace, "2031-12")).toMatchObject({ spentCents: 10, cap: null });
  expect((await team.standing()).pauses).toEqual([]);
});

test("a goal's segment is announced once, after its subagent is charged and the pause is recorded", async () => {
  const team = await workspaceWith({ defaults: { monthly_budget_cents: 3 } }, ({ messages, replies }) => ({
    ...costing(1),
    ...(messages[0]!.text.includes("Lead.") && replies === 0 ? call("task", { prompt: "Help." }) : { text: "Done." }),
  }));
  const runId = await team.startAutomatic("Lead.", { reason: "followUp", goalId: "goal_1" });
  await vi.waitFor(async () => expect(await dataOf(stint, team.workspace, "BudgetEvaluated")).toHaveLength(1), soon);
  expect((await team.standing()).pauses).toHaveLength(1);
  expect(await monthOf(stint, team.workspace)).toMatchObject({ spentCents: 3 });

  await repeatEvents(stint, team.workspace);
  await caughtUp(stint, "budget-evaluator");
  const announced = (await stint.published(team.workspace)).filter(({ type }) => type === "BudgetEvaluated");
  expect(new Set(announced.map(({ id }) => id)).size).toBe(1);
  expect(announced[0]!.data).toEqual({ runId, goalId: "goal_1", costCents: 3 });
});

test("endings that are older than all that the ledger remembers are still charged exactly once", async () => {
  const id = newId("ledger");
  const charges = Array.from({ length: 3 * REMEMBERED_RUNS }, (_, index) => ({
    runId: `run_${index}`,
    agent: "constructor",
    costCents: 0.1,
    endedAt: new Date(Math.floor(index / 7)).toISOString(),
  }));
  const chargeThese = (some: typeof charges) =>
    chargeOnce(stint.platform, id, some, { workspace: id, correlationId: id });
  const onTime = charges.filter((_, index) => index % 100 !== 0);
  for (let from = 0; from < onTime.length; from += 250) await chargeThese(onTime.slice(from, from + 250));

  const [, ledger] = await Promise.all([chargeThese(charges), chargeThese(charges.toReversed())]);
  expect(ledger.agents).toEqual([{ agent: "constructor", spentCents: 300, runs: 3000, unpricedRuns: 0 }]);
  expect(ledger.remembered).toHaveLength(REMEMBERED_RUNS);
});

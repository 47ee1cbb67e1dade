import { Webhook } from "standardwebhooks";
import { expect, test, vi } from "vitest";
import { newId } from "../../../infra/new-id.ts";
import type { Sink } from "../../../schemas/settings/notify.ts";
import { costing, priced, type Script } from "../../support/scripted-model.ts";
import { startSink } from "../../support/sink.ts";
import { bash, call, gate, useStint } from "../../support/stint.ts";
import { soon } from "../../support/waiting.ts";
import { caughtUp, dataOf, monthOf, repeatEvents } from "./support.ts";

const stint = useStint({ postgres: true, except: ["notifier", "budget-evaluator"] });
const startNotifier = () => stint.addServices({ only: ["notifier", "budget-evaluator"] });

const runWith = (notify: Sink[], answer = "Done.", workspace = newId("ws")) =>
  stint.run(() => answer, { workspace, workspaceSettings: { notify } });
const list = async (workspace: string, query = {}) =>
  (await stint.client.call("GET /v1/workspaces/{workspace}/notices", { params: { workspace }, query })).notices;
const untilDeliveries = (workspace: string, deliveries: object[]) =>
  vi.waitFor(async () => {
    const [notice] = await list(workspace);
    expect(notice?.deliveries.toSorted((a, b) => a.status.localeCompare(b.status))).toMatchObject(deliveries);
    return notice!;
  }, soon);

/** Runs a service until its first commit is stored, and then cuts it off before it can acknowledge anything. */
async function dieAtFirstCommit(service: string, release: () => void) {
  const runtime = await stint.addServices({ only: [service] });
  const { journal, store } = runtime.platform;
  const append = journal.append.bind(journal);
  vi.spyOn(journal, "append").mockImplementation(async (...args) => {
    await append(...args);
    await store.connection.close();
    throw new Error("Killed.");
  });
  release();
  await store.connection.closed();
  await runtime.stop();
}

test("a chain of three runs with two subagents is charged once and gives one notice, through kills and repeats", async () => {
  const sink = await startSink();
  const [budget, notifier] = [gate(), gate()];
  let leadTurns = 0;
  const script: Script = async ({ messages, toolChoice }) => {
    await Promise.all([budget.opened, notifier.opened]);
    if (messages[0]!.text === "Help.") return { ...costing(10), text: "Helped." };
    if (toolChoice === "none") return { ...costing(1), text: "So far." };
    return { ...costing(1), ...(++leadTurns < 3 ? call("task", { prompt: "Help." }) : { text: "All done." }) };
  };
  const defaults = { ...priced, max_turns: 1, turn_limit_restarts: 2 };
  const { runId, workspace } = await stint.start(script, {
    workspaceSettings: { defaults, notify: [{ webhook: sink.url }] },
  });
  await Promise.all([dieAtFirstCommit("budget-evaluator", budget.open), dieAtFirstCommit("notifier", notifier.open)]);
  const { report } = await stint.wait(runId);
  expect(report).toMatchObject({ status: "completed", restarts: 2 });
  expect(await dataOf(stint, workspace, "AgentRunCompleted")).toHaveLength(5);

  await repeatEvents(stint, workspace);
  await startNotifier();
  await untilDeliveries(workspace, [{ status: "delivered", attempts: 1 }]);
  await repeatEvents(stint, workspace);
  await Promise.all([caughtUp(stint, "notifier"), caughtUp(stint, "budget-evaluator")]);

  expect(await monthOf(stint, workspace)).toMatchObject({ spentCents: report.costCents, agents: [{ runs: 5 }] });
  expect(await list(workspace)).toHaveLength(1);
  expect(sink.received).toMatchObject([{ json: { type: "MessageReceived", data: { runId, text: "All done." } } }]);
});

test("signatures verify with a secret that Stint made or that was stored, and no event holds either", async () => {
  await startNotifier();
  const [made, stored] = [await startSink(), await startSink()];
  const workspace = newId("ws");
  const own = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;
  await stint.platform.credentials.secrets.put(workspace, "HOOK_KEY", own);
  const url = `${made.url}/in?token=in-the-query`;
  await runWith([{ webhook: url }, { webhook: stored.url, secret: "HOOK_KEY" }], "Größe \0 \ud800 done", workspace);
  const { noticeId } = await untilDeliveries(workspace, [{ status: "delivered" }, { status: "delivered" }]);

  const secretOf = (body: object) =>
    stint.client.call("POST /v1/workspaces/{workspace}/webhook-secret", { params: { workspace }, body });
  const { secret } = await secretOf({ url });
  const verify = (key: string, { received: [first] }: typeof made) =>
    new Webhook(key).verify(first!.body, first!.headers);
  expect(verify(secret, made)).toMatchObject({ type: "MessageReceived", data: { noticeId, status: "completed" } });
  expect(verify(own, stored)).toEqual(verify(secret, made));
  expect(() => verify(own, made)).toThrow(/signature/);
  expect(made.received[0]!.path).toBe("/in?token=in-the-query");
  await expect(secretOf({})).rejects.toMatchObject({ code: "webhook_ambiguous" });
  await expect(secretOf({ url: stored.url })).rejects.toMatchObject({ code: "secret_not_generated" });
  const events = JSON.stringify(await stint.published(workspace));
  for (const hidden of [secret, own, "in-the-query"]) expect(events).not.toContain(hidden);
});

test("a failed attempt is made again under the same id, by another notifier", async () => {
  const first = await startNotifier();
  const sink = await startSink((response, index) => response.writeHead(index === 0 ? 503 : 204).end());
  const { workspace } = await runWith([{ webhook: sink.url }]);
  await vi.waitFor(() => expect(sink.received).not.toEqual([]), soon);
  await first.stop();
  await startNotifier();

  const { noticeId } = await untilDeliveries(workspace, [{ status: "delivered", attempts: 2 }]);
  expect(sink.received.map(({ headers }) => headers["webhook-id"])).toEqual([noticeId, noticeId]);
});

test("a sink that is gone is given up, listed, and can be tried again by hand", async () => {
  await startNotifier();
  const sink = await startSink((response, index) => response.writeHead(index === 0 ? 410 : 200).end());
  const { workspace } = await runWith([{ webhook: sink.url }]);
  const { noticeId } = await untilDeliveries(workspace, [
    { status: "abandoned", error: "The sink answered HTTP 410." },
  ]);
  expect(await list(workspace, { undelivered: true })).toHaveLength(1);

  await stint.client.call("POST /v1/notices/{noticeId}/retry", { params: { noticeId } });
  await untilDeliveries(workspace, [{ status: "delivered" }]);
  expect(await list(workspace, { undelivered: true })).toEqual([]);
});

test("a sink that hangs delays no other, and gets only a few attempts at once", async () => {
  await startNotifier();
  const awake = gate();
  const [hanging, working] = [
    await startSink((response) => awake.opened.then(() => response.end())),
    await startSink(),
  ];
  const workspace = newId("ws");
  await stint.configure(workspace, { notify: [{ webhook: hanging.url }, { webhook: working.url }] });
  await Promise.all(Array.from({ length: 12 }, () => stint.run(() => "Done.", { workspace })));

  await vi.waitFor(() => expect([working.received.length, hanging.received.length]).toEqual([12, 8]), soon);
  awake.open();
  await vi.waitFor(() => expect(hanging.received).toHaveLength(12), soon);
  await vi.waitFor(async () => expect(await list(workspace)).toHaveLength(12), soon);
  const firstPage = await list(workspace, { limit: 10 });
  expect(await list(workspace, { before: firstPage.at(-1)!.noticeId })).toHaveLength(2);
});

test("Slack's address is a secret that may come late, and an agent's text stays text", async () => {
  await startNotifier();
  const slack = await startSink();
  const { workspace } = await runWith([{ slack: "SLACK_URL" }], "<!channel> & <https://a.example|*b*>");
  await untilDeliveries(workspace, [{ status: "pending", error: expect.stringContaining("no secret SLACK_URL") }]);
  await stint.platform.credentials.secrets.put(workspace, "SLACK_URL", `${slack.url}/services/hidden`);
  await stint.client.call("POST /v1/notices/{noticeId}/retry", {
    params: { noticeId: (await list(workspace))[0]!.noticeId },
  });

  await untilDeliveries(workspace, [{ status: "delivered", sink: "slack SLACK_URL" }]);
  expect(slack.received).toMatchObject([
    {
      json: { mrkdwn: false, text: expect.stringContaining("\n&lt;!channel&gt; &amp; &lt;https://a.example|*b*&gt;") },
    },
  ]);
});

test.for([
  [404, "no_service", { status: "abandoned", attempts: 1, error: expect.stringContaining("404 (no_service)") }],
  [403, "action_prohibited", { status: "abandoned", attempts: 1 }],
  [403, "<h1>A proxy</h1>", { status: "pending", error: "The sink answered HTTP 403." }],
  [429, "rate_limited", { status: "pending" }],
  [500, "rollup_error", { status: "pending" }],
] as const)("Slack's %i %s ends a delivery only if it will never pass", async ([status, text, delivery]) => {
  await startNotifier();
  const slack = await startSink((response) => response.writeHead(status, { "retry-after": "600" }).end(text));
  const workspace = newId("ws");
  await stint.platform.credentials.secrets.put(workspace, "SLACK_URL", slack.url);
  await stint.configure(workspace, { notify: [{ slack: "SLACK_URL" }] });
  await stint.run(["Done."], { workspace });

  await untilDeliveries(workspace, [{ attempts: 1, ...delivery }]);
});

test("after a burst, Slack gets one message a second", async () => {
  const times: number[] = [];
  const slack = await startSink((response) => response.end(String(times.push(performance.now()))));
  const workspace = newId("ws");
  await stint.platform.credentials.secrets.put(workspace, "SLACK_URL", slack.url);
  await stint.configure(workspace, { notify: [{ slack: "SLACK_URL" }] });
  await Promise.all(Array.from({ length: 12 }, () => stint.run(["Done."], { workspace })));
  const startedAt = performance.now();
  await startNotifier();

  await vi.waitFor(() => expect(times).toHaveLength(12), soon);
  expect(times.at(-1)! - startedAt).toBeGreaterThan(1900);
});

test("approvals and incidents give notices, and a sink takes the types that it names", async () => {
  await startNotifier();
  const sink = await startSink();
  const { workspace, runId } = await stint.start(() => ({ ...costing(9), ...bash("touch x") }), {
    workspaceSettings: {
      defaults: { ...priced, monthly_budget_cents: 10, guardrails: { commands: { touch: "prompt" } } },
      notify: [{ webhook: sink.url, events: ["ApprovalRequested", "BudgetThresholdCrossed"] }],
    },
  });
  await vi.waitFor(() => expect(sink.received).toHaveLength(1), soon);
  await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId }, body: {} });

  await vi.waitFor(async () => expect(await list(workspace)).toHaveLength(3), soon);
  await vi.waitFor(() => expect(sink.received).toHaveLength(2), soon);
  expect(sink.received.map(({ json }) => json)).toMatchObject([
    { type: "ApprovalRequested", data: { runId, text: expect.stringContaining("touch x") } },
    { type: "BudgetThresholdCrossed", data: { incident: { level: "soft", spentCents: 9 } } },
  ]);
  expect(await list(workspace, { type: "MessageReceived" })).toMatchObject([{ status: "cancelled", deliveries: [] }]);
});

test("a workspace with no sink has its notice listed, at the cost of no commit", async () => {
  const append = vi.spyOn((await stint.addServices({ only: ["notifier"] })).platform.journal, "append");
  const { workspace } = await stint.run(() => "Done.");
  await untilDeliveries(workspace, []);
  await caughtUp(stint, "notifier");
  expect(append.mock.calls.filter(([, origin]) => origin.workspace === workspace)).toEqual([]);
});

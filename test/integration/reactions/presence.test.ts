import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { newId } from "../../../infra/new-id.ts";
import type { RosterEntry } from "../../../schemas/api/agents.ts";
import { bash, gate, neverStops, useStint } from "../../support/stint.ts";
import { soon } from "../../support/waiting.ts";

const stint = useStint({ postgres: true });

const roster = async (workspace: string) =>
  (await stint.client.call("GET /v1/workspaces/{workspace}/agents", { params: { workspace } })).agents;

// The tables are made in the background.
beforeAll(() => vi.waitFor(() => roster("none"), soon));

test("the stream follows an agent from never run through running and blocked to idle, and shows a pause", async () => {
  const workspace = newId("ws");
  const leaving = new AbortController();
  onTestFinished(() => leaving.abort());
  const stream = stint.client.stream(
    "GET /v1/workspaces/{workspace}/presence",
    { params: { workspace } },
    leaving.signal,
  );
  const until = async (isIt: (agent: RosterEntry) => boolean) => {
    for (;;) {
      const [agent] = (await stream.next()).value.agents;
      if (isIt(agent)) return agent;
    }
  };
  expect(await until(() => true)).toMatchObject({ name: "default", presence: "neverRun" });

  const turns = [gate(), gate()];
  const { runId } = await stint.start(
    (_request, index) => turns[index]!.opened.then(() => (index === 0 ? bash("true") : "Done.")),
    { workspace },
  );
  expect(await until(({ presence }) => presence === "running")).toMatchObject({ runId, open: { running: 1 } });
  await stint.client.call("POST /v1/runs/{runId}/pause", { params: { runId } });
  turns[0]!.open();
  await until(({ presence }) => presence === "blocked");
  await stint.client.call("POST /v1/runs/{runId}/resume", { params: { runId } });
  await until(({ presence }) => presence === "running");
  turns[1]!.open();
  expect(await until(({ presence }) => presence === "idle")).toMatchObject({
    lastEnding: { runId, status: "completed" },
  });

  const params = { workspace, agent: "default" };
  await stint.client.call("POST /v1/workspaces/{workspace}/agents/{agent}/pause", {
    params,
    body: { reason: "Audit" },
  });
  expect(await until(({ status }) => status === "paused")).toMatchObject({ presence: "idle" });
});

test("each agent shows its latest ending, and a rebuild gives the same roster", async () => {
  const workspace = newId("ws");
  await stint.configure(workspace, { agents: { a: {}, b: {}, c: { max_turns: 1, turn_limit_restarts: 1 }, d: {} } });
  await stint.run(() => ({ status: 401 }), { workspace, agent: "a" });
  await Promise.all([
    stint.run(() => "Done.", { workspace, agent: "a" }),
    stint.run(() => ({ status: 401 }), { workspace, agent: "b" }),
    stint.run(neverStops, { workspace, agent: "c" }),
  ]);
  const before = await vi.waitFor(async () => {
    const agents = await roster(workspace);
    expect(agents.map(({ presence }) => presence)).toEqual(["idle", "failed", "blocked", "neverRun"]);
    expect(agents.flatMap(({ open }) => Object.values(open)).filter(Boolean)).toEqual([]);
    return agents;
  }, soon);

  await stint.client.call("POST /v1/server/rebuild", {});
  await vi.waitFor(async () => expect(await roster(workspace)).toEqual(before), soon);
});

test("an agent is shown with the settings in effect, and an unknown one is refused", async () => {
  const workspace = newId("ws");
  const agents = { coder: { max_turns: 100, monthly_budget_cents: 500 } };
  await stint.configure(workspace, { max_turns_ceiling: 40, defaults: { turn_limit_restarts: 3 }, agents });
  const show = (agent: string) =>
    stint.client.call("GET /v1/workspaces/{workspace}/agents/{agent}", { params: { workspace, agent } });

  const { settings, budget } = await show("coder");
  expect(settings).toMatchObject({ max_turns: 40, turn_limit_restarts: 3, approval_timeout_seconds: 300 });
  expect(settings.model).toBeUndefined();
  expect(budget).toMatchObject({ spentCents: 0, cap: { capCents: 500 } });
  await expect(show("codr")).rejects.toThrow('There is no agent "codr"');
});

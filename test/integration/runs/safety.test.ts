import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { SleepLog } from "../../../infra/async/sleep-log.ts";
import { newId } from "../../../infra/new-id.ts";
import { probeSandbox } from "../../../infra/sandbox/probe.ts";
import type { StartRun } from "../../../schemas/api/runs.ts";
import { syncWorkspace } from "../../../services/edges/api/actions/open-space.ts";
import { bash, call, gate, scripted, useStint } from "../../support/stint.ts";
import { soon } from "../../support/waiting.ts";
import { serve } from "../models/support.ts";

const stint = useStint({ postgres: true });

const guardrails = { commands: { touch: "prompt" } } as const;
const touchOnce = [bash("touch made"), "Done."];

const list = async (query: object) => (await stint.client.call("GET /v1/approvals", { query })).approvals;
const answer = (verb: "approve" | "deny", approvalId: string, body = {}) =>
  stint.client.call(`POST /v1/approvals/{approvalId}/${verb}`, { params: { approvalId }, body });

async function asking(script: Parameters<typeof stint.start>[0] = touchOnce, settings: StartRun["settings"] = {}) {
  const run = await stint.start(script, { settings: { guardrails, ...settings } });
  await expect.poll(() => list({ correlationId: run.runId }), soon).toHaveLength(1);
  const [request] = await list({ workspace: run.workspace });
  return { ...run, request: request!, id: request!.approvalId, wasRun: () => existsSync(join(run.folder, "made")) };
}

const hasSandbox = (await probeSandbox()).kind !== "none";

test.runIf(hasSandbox)("a command that runs into the sandbox shows as that to a viewer", async () => {
  const script = [bash('touch "$LOCKED/made"'), "Done."];
  const locked = stint.newFolder();
  const defaults = { sandbox_readable: [locked], env: { LOCKED: locked } };
  const { items } = await stint.run(script, { workspaceSettings: { defaults } });

  expect(items).toContainEqual(
    expect.objectContaining({ type: "sandboxViolation", message: expect.stringContaining(locked) }),
  );
  expect(existsSync(join(locked, "made"))).toBe(false);
});

test("a call waits until it is approved, and the first answer counts", async () => {
  const { runId, request, id, wasRun, workspace } = await asking();
  expect(request).toMatchObject({ status: "open", detail: "touch made", entity: { kind: "run", id: runId } });
  expect(wasRun()).toBe(false);

  expect(await answer("approve", id, { by: "owner" })).toMatchObject({ status: "approved", answer: { by: "owner" } });
  await expect(answer("deny", id)).rejects.toMatchObject({ code: "approval_settled" });
  expect(await answer("approve", id, { by: "other" })).toMatchObject({ answer: { by: "owner" } });
  expect((await stint.wait(runId)).report).toMatchObject({ status: "completed", denied: [] });
  expect(wasRun()).toBe(true);
  expect(await list({ workspace })).toEqual([]);
});

test("of two answers at once, the run follows the one that was accepted", async () => {
  const { runId, id, wasRun } = await asking();
  const [approved, denied] = await Promise.allSettled([answer("approve", id), answer("deny", id)]);
  expect([approved.status, denied.status].toSorted()).toEqual(["fulfilled", "rejected"]);
  await stint.wait(runId);
  expect(wasRun()).toBe(approved.status === "fulfilled");
});

test("a denial reaches the model with its comment", async () => {
  const { runId, id, wasRun, model, workspace } = await asking();
  await answer("deny", id, { by: "owner", comment: "Not \0 today." });
  expect((await stint.wait(runId)).report.denied).toMatchObject([{ tool: "bash", call: "touch made" }]);
  expect(model.requests.at(-1)?.last.text).toContain("owner refused it: Not");
  expect(wasRun()).toBe(false);
  expect(await list({ workspace, status: "denied" })).toHaveLength(1);
});

test.each([
  [0, "No approver is connected"],
  [0.2, "Nobody approved it in time"],
])("with a time-out of %d s and no answer, the call is denied", async (approval_timeout_seconds, reason) => {
  const { report, folder } = await stint.run(touchOnce, { settings: { guardrails, approval_timeout_seconds } });
  expect(report.denied[0]?.reason).toContain(reason);
  expect(existsSync(join(folder, "made"))).toBe(false);
});

test("a request does not expire while the machine sleeps, and does afterwards, even in a paused run", async () => {
  const asleep = vi.spyOn(SleepLog.prototype, "sleptSince").mockImplementation((sinceMs) => Date.now() - sinceMs);
  onTestFinished(() => asleep.mockRestore());
  const { runId, id } = await asking(touchOnce, { approval_timeout_seconds: 0.1 });
  const show = () => stint.client.call("GET /v1/approvals/{approvalId}", { params: { approvalId: id } });
  await expect.poll(() => asleep.mock.calls.length, soon).toBeGreaterThan(2);
  expect(await show()).toMatchObject({ status: "open" });

  await stint.client.call("POST /v1/runs/{runId}/pause", { params: { runId } });
  asleep.mockRestore();
  await expect.poll(show, soon).toMatchObject({ status: "expired" });
  await expect(answer("approve", id)).rejects.toThrow("expired");
});

test("stopping a run withdraws its request", async () => {
  const { runId, id } = await asking();
  await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId }, body: {} });
  await stint.wait(runId);
  await expect(answer("approve", id)).rejects.toThrow("withdrawn");
  await expect(answer("approve", `${runId}-a9`)).rejects.toMatchObject({ code: "approval_not_found" });
});

test("a subagent's request is listed with its parent's chain", async () => {
  const { runId, request, id, wasRun } = await asking(({ messages, replies }) => {
    if (replies > 0) return "Done.";
    return messages[0]?.text.includes("Make it.") ? bash("touch made") : call("task", { prompt: "Make it." });
  });
  expect(request.entity.id).not.toBe(runId);
  await answer("approve", id);
  await stint.wait(runId);
  expect(wasRun()).toBe(true);
});

test("the requests of another kind of entity are listed in pages, and answered in its journal", async () => {
  const [workspace, entity] = [newId("ws"), { kind: "orchestration", id: newId("orchestration") } as const];
  const ids = ["one", "two"].map((name) => `${entity.id}-${name}`);
  const requests = ids.map((approvalId) => ({ approvalId, title: "Go?", detail: "\0\ud800", requestedBy: "lead" }));
  await stint.platform.journal.send(
    entity,
    { workspace, correlationId: entity.id },
    requests.map((data) => ({ type: "ApprovalRequested", data })),
  );
  await expect.poll(() => list({ workspace, limit: 1 }), soon).toMatchObject([{ approvalId: ids[1] }]);
  expect(await list({ workspace, before: ids[1] })).toMatchObject([{ approvalId: ids[0] }]);
  expect(await answer("deny", ids[0]!)).toMatchObject({ status: "denied", entity });
});

test("a rule that a space gets during a run holds from the next call, and the check names it", async () => {
  const changed = gate();
  const { runId, spaceId, workspace, model } = await stint.start(async ({ replies }) => {
    if (replies === 1) await changed.opened;
    return replies < 2 ? bash(`echo ${replies}`) : "Done.";
  });
  await expect.poll(() => model.requests.length, soon).toBe(2);
  const rules = { guardrails: { commands: { echo: "deny" } } } as const;
  await stint.client.call("PATCH /v1/spaces/{spaceId}", { params: { spaceId }, body: rules });
  await stint.platform.store.connection.flush();
  changed.open();
  const { denied } = (await stint.wait(runId)).report;
  const body = { workspace, spaceId, call: { command: "echo 1" } };
  const { reason, cause } = await stint.client.call("POST /v1/guardrails/check", { body });
  expect(cause).toMatchObject({ scope: "space", prefix: "echo" });
  expect(denied).toEqual([{ tool: "bash", call: "echo 1", reason }]);
});

test("an OAuth token that is renewed during a run is hidden from then on", async () => {
  let issued = 0;
  const tokenUrl = await serve((_request, response) => {
    response.end(JSON.stringify({ access_token: `made-up-token-${++issued}`, expires_in: 0.001 }));
  });
  const model = await scripted(({ replies }) => (replies < 2 ? bash(`echo made-up-token-$((${issued}))`) : "Done."));
  const params = { provider: "anthropic" } as const;
  const tokens = {
    accessToken: "made-up-token-0",
    refreshToken: "made-up-refresh",
    expiresAt: new Date().toISOString(),
  };
  const body = {
    type: "oauth",
    ...tokens,
    tokenUrl,
    clientId: "stint",
    baseUrl: model.env.ANTHROPIC_BASE_URL,
  } as const;
  await stint.client.call("PUT /v1/credentials/{provider}", { params, body });
  await stint.run([], { credentials: {} });
  await stint.client.call("DELETE /v1/credentials/{provider}", { params });
  expect(new Set(model.requests.map(({ headers }) => headers.authorization)).size).toBe(3);
  expect(model.requests.slice(1).map(({ last }) => last.text.trim())).toEqual(["[redacted]", "[redacted]"]);
});

test("a server that listens beyond loopback takes no settings from a request", async () => {
  const { platform } = await stint.addServices({ only: ["relay"], api: { host: "0.0.0.0" } });
  const request = { workspace: newId("ws"), workspaceSettings: { team_brief: "Hello." } };
  expect((await syncWorkspace(platform, request)).settings).toEqual({});
  expect((await syncWorkspace(stint.platform, request)).settings).toEqual(request.workspaceSettings);
});

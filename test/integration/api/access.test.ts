import { beforeAll, describe, expect, test, vi } from "vitest";
import { Role } from "../../../schemas/access.ts";
import { hasField, rightFor } from "../../../schemas/api/rights.ts";
import type { Route } from "../../../schemas/api/route.ts";
import { type RouteName, routes } from "../../../schemas/api/routes.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import { StintClient } from "../../../services/edges/client/client.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";
import { bash, scripted, startedRun, useStint } from "../../support/stint.ts";

const stint = useStint({ postgres: true });

const issue = (workspace: string, role: Role, user: string = role) =>
  stint.client.call("POST /v1/workspaces/{workspace}/tokens", { params: { workspace }, body: { user, role } });
const revoke = (tokenId: string) =>
  stint.client.call("DELETE /v1/workspaces/{workspace}/tokens/{tokenId}", { params: { workspace: "acme", tokenId } });
const clientFor = (token: string) => new StintClient({ url: stint.client.endpoint.url, token });

/** A value for every field that some route requires. The ids are of things in acme. */
const samples: Record<string, unknown> = {
  workspace: "acme",
  agent: "default",
  assignee: "default",
  pipeline: "nightly",
  name: "run",
  provider: "openai",
  prompt: "Go.",
  text: "Go.",
  title: "Go.",
  value: "a made-up secret",
  user: "someone",
  role: "viewer",
  turn: 1,
  status: "done",
  digest: "0".repeat(64),
  factId: "fact",
  steeringId: "run",
  tokenId: "token",
  settings: {},
  call: { command: "ls" },
};
const tokens: Record<string, string> = {};

beforeAll(async () => {
  for (const role of Role.options) tokens[role] = (await issue("acme", role)).token;
  tokens.foreign = (await issue("other", "owner")).token;
  const revoked = await issue("acme", "owner");
  await revoke(revoked.tokenId);
  tokens.revoked = revoked.token;

  const model = await startScriptedModel(["Done."]);
  const body = { workspace: "acme", prompt: "Go.", credentials: callerCredentials(model.env) };
  const { runId, spaceId } = startedRun(await stint.client.call("POST /v1/runs", { body })).run;
  const notices = () =>
    stint.client.call("GET /v1/workspaces/{workspace}/notices", { params: { workspace: "acme" }, query: {} });
  await vi.waitUntil(async () => (await notices()).notices.length > 0, 30_000);
  await model.close();
  Object.assign(samples, {
    runId,
    spaceId,
    approvalId: `${runId}-a1`,
    noticeId: (await notices()).notices[0]!.noticeId,
  });
  const kinds = {
    ticketId: "ticket",
    goalId: "goal",
    orchestrationId: "orchestration",
    followUpId: "followUp",
    pipelineRunId: "pipeline",
  } as const;
  for (const [field, kind] of Object.entries(kinds)) {
    samples[field] = kind;
    // Any commit says whose an entity is.
    await stint.platform.journal.send({ kind, id: kind }, { workspace: "acme", correlationId: kind }, []);
  }
});

/** Asks for something of acme's, in a form that the route takes. */
async function ask(name: RouteName, token: string | undefined) {
  const route: Route = routes[name];
  const [method, path] = name.split(" ") as [string, string];
  const fill = (schema: any) =>
    Object.fromEntries(
      Object.entries<any>(schema?.shape ?? {}).flatMap(([field, shape]) =>
        !shape.safeParse(undefined).success || field === "workspace" ? [[field, samples[field]]] : [],
      ),
    );
  const query = new URLSearchParams(fill(route.query) as Record<string, string>);
  const url = `${stint.client.endpoint.url}${path.replace(/\{(\w+)\}/g, (_, field) => String(samples[field]))}?${query.toString()}`;
  const headers = token ? { authorization: `Bearer ${token}` } : undefined;
  const response = await fetch(url, { method, headers, ...(route.body && { body: JSON.stringify(fill(route.body)) }) });
  if (!response.ok) return ((await response.json()) as any).error.code;
  await response.body?.cancel();
  return "served";
}

describe.each(Object.keys(routes) as RouteName[])("%s", (name) => {
  const right = rightFor(name);

  test("serves nobody with no token, a revoked one, too low a role or another workspace's", async () => {
    expect([await ask(name, undefined), await ask(name, tokens.revoked)]).toEqual(["http_401", "http_401"]);
    if (right === "any") return;
    const tooLow = right === "host" ? Role.options : Role.options.slice(0, Role.options.indexOf(right));
    for (const role of tooLow) expect(await ask(name, tokens[role])).toBe("not_allowed");
    expect(await ask(name, tokens.foreign)).toMatch(/^not_(allowed|in_workspace)$/);
    if (right === "viewer")
      expect(await ask(name, tokens.viewer)).not.toMatch(/^(not_allowed|not_in_workspace|http_401)$/);
  });
});

test("a viewer changes nothing, and only harmless routes are open to any token", () => {
  const names = Object.keys(routes) as RouteName[];
  expect(names.filter((name) => rightFor(name) === "viewer" && !name.startsWith("GET")).sort()).toEqual([
    "POST /v1/guardrails/check",
    "POST /v1/workspaces/{workspace}/config/preview",
  ]);
  expect(
    names.filter((name) => rightFor(name) === "any" && hasField((routes[name] as Route).params, "workspace")),
  ).toEqual([]);
});

test("a list that names no workspace shows only the token's", async () => {
  expect(await clientFor(tokens.foreign!).call("GET /v1/runs", { query: {} })).toEqual({ runs: [] });
  expect((await clientFor(tokens.viewer!).call("GET /v1/runs", { query: {} })).runs).not.toEqual([]);
});

test.each([
  { inPlace: true, folder: "/" },
  { settings: { sandbox: "off" } },
  { settings: { secrets: ["DEPLOY_KEY"] } },
] as object[])("a member gains no power by asking for %j", async (wish) => {
  const body = { workspace: "acme", prompt: "Go.", ...wish };
  await expect(clientFor(tokens.member!).call("POST /v1/runs", { body })).rejects.toMatchObject({
    code: "not_allowed",
  });
});

test("a member's folder and settings file are ignored, and events say who acted", async () => {
  const model = await scripted([bash("sleep 60")]);
  const member = clientFor((await issue("team", "member", "first")).token);
  const wishes = { folder: process.cwd(), workspaceSettings: { team_brief: "Planted." }, author: "another" };
  const body = { workspace: "team", prompt: "Go.", credentials: callerCredentials(model.env), ...wishes };
  const { run, place } = startedRun(await member.call("POST /v1/runs", { body }));
  await expect.poll(() => model.requests).toHaveLength(1);
  await clientFor((await issue("team", "member", "second")).token).call("POST /v1/runs/{runId}/stop", {
    params: { runId: run.runId },
    body: {},
  });
  await stint.wait(run.runId);

  expect(place).toMatchObject({ kind: "copy", repositories: [] });
  expect(model.requests[0]!.system).not.toContain("Planted.");
  await expect
    .poll(async () => (await stint.published("team")).filter(({ actor }) => actor))
    .toMatchObject([
      { type: "MessageReceived", actor: "first", data: { author: { name: "first" } } },
      { type: "run.stop_requested", actor: "second" },
    ]);
});

test("a sign-in lends its key to the work that it asks for, and ends with its token", async () => {
  const model = await scripted(["Done."]);
  const { token, tokenId } = await issue("acme", "member");
  const signIn = await clientFor(token).call("POST /v1/sign-ins", {
    body: { credentials: callerCredentials(model.env) },
  });
  const browser = clientFor(signIn.token);

  const { run } = startedRun(await browser.call("POST /v1/runs", { body: { workspace: "acme", prompt: "Go." } }));
  expect((await stint.wait(run.runId)).report.answer).toBe("Done.");
  expect(await browser.call("GET /v1/me", {})).toEqual({
    tokenId: signIn.tokenId,
    user: "member",
    role: "member",
    workspace: "acme",
    workspaces: ["acme"],
  });
  await revoke(tokenId);
  await expect(browser.call("GET /v1/me", {})).rejects.toMatchObject({ code: "http_401" });
});

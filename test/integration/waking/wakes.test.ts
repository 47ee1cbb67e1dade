import { expect, test } from "vitest";
import { newId } from "../../../infra/new-id.ts";
import { spaceEntity } from "../../../machines/space/space.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import {
  agentOf,
  type Script,
  type ScriptedModel,
  type ScriptedRequest,
  taskOf,
} from "../../support/scripted-model.ts";
import { bash, call, gate, scripted, startedRun, useStint } from "../../support/stint.ts";
import {
  expectKeysForgotten,
  fileTicket,
  fireTimer,
  journalOf,
  reasonOf,
  showTicket,
  ticketAtRest,
} from "./support.ts";

const stint = useStint();

const LABELS = {
  RUN_ID: "Run",
  SPACE_ID: "Space",
  MESSAGE_ID: "Message",
  TICKET_ID: "Ticket",
  CHILD_RUN_ID: "Finished run",
  FOLLOW_UP_ID: "Follow-up",
};
const showsEnvironment = (request: ScriptedRequest) => (request.replies === 0 ? bash("env | grep ^STINT_") : "Done.");

/** The run that was woken for this reason has it, and each of the ids, in its prompt and in its tools' environment. */
async function expectWake(model: ScriptedModel, reason: string, ids: Partial<Record<keyof typeof LABELS, string>>) {
  const find = () =>
    model.requests.findLast((request) => reasonOf(request) === reason && request.last.text.includes("STINT_"));
  await expect.poll(find, { timeout: 20_000 }).toBeDefined();
  const { system, last } = find()!;
  const environment = last.text.split("\n");
  expect(environment).toContain(`STINT_WAKE_REASON=${reason}`);
  for (const [name, id] of Object.entries(ids)) {
    expect(environment).toContain(`STINT_${name}=${id}`);
    expect(system.split("\n")).toContain(`${LABELS[name as keyof typeof LABELS]}: ${id}`);
  }
  return find()!;
}

test("userMessage", async () => {
  const { model, runId, spaceId } = await stint.run(showsEnvironment);

  const message = (await journalOf(stint, "space", spaceId)).find(({ type }) => type === "MessageReceived")!;
  await expectWake(model, "userMessage", { RUN_ID: runId, SPACE_ID: spaceId, MESSAGE_ID: message.data.messageId });
});

test("assignment", async () => {
  const { model, ticketId, spaceId, runs } = await fileTicket(stint, showsEnvironment);

  await expectWake(model, "assignment", { RUN_ID: runs[0]!.runId, SPACE_ID: spaceId, TICKET_ID: ticketId });
  await ticketAtRest(stint, ticketId);
});

test("childCompleted", async () => {
  const script: Script = (request) => {
    if (agentOf(request) === "coder") return "The part is made.";
    if (reasonOf(request) === "childCompleted") return showsEnvironment(request);
    return request.replies === 0 ? call("create_ticket", { title: "Part", assignee: "coder" }) : "Handed on.";
  };
  const { model, ticketId } = await fileTicket(stint, script, {}, { lead: {}, coder: {} });
  const { runs, children } = await ticketAtRest(stint, ticketId);
  const child = await showTicket(stint, children[0]!.ticketId);

  const ids = { RUN_ID: runs[1]!.runId, TICKET_ID: ticketId, CHILD_RUN_ID: child.runs[0]!.runId };
  expect(taskOf(await expectWake(model, "childCompleted", ids))).toContain("(Part) is done.\nThe part is made.");
});

test("followUp: a time that the agent set replaces the one before, and wakes it once", async () => {
  const calls = [
    { name: "follow_up", input: { prompt: "Too late.", at: "2001-01-01T00:00:00Z" } },
    { name: "follow_up", input: { prompt: "Replaced.", in_minutes: 5 } },
    { name: "follow_up", input: { prompt: "Look at the build.", in_minutes: 60 } },
  ];
  const { model, workspace, spaceId } = await stint.run((request) => {
    if (reasonOf(request) === "followUp") return showsEnvironment(request);
    return request.replies === 0 ? { calls } : "Until later.";
  });
  expect(model.requests[1]!.messages.at(-3)!.text).toContain("Choose a time in the next 366 days");
  const set = async () => (await stint.published(workspace)).filter(({ type }) => type === "FollowUpSet");
  await expect.poll(set).toHaveLength(2);
  const followUpId = (await set())[0]!.subject;

  await fireTimer(stint, "followUp", followUpId, workspace);

  expect(taskOf(await expectWake(model, "followUp", { SPACE_ID: spaceId, FOLLOW_UP_ID: followUpId }))).toBe(
    "Look at the build.",
  );
  await expect
    .poll(() => journalOf(stint, "followUp", followUpId))
    .toContainEqual(expect.objectContaining({ type: "follow_up.run_ended" }));
  expect(model.requests).toHaveLength(4);
  await expectKeysForgotten(stint, workspace);
});

test("followUp: a heartbeat beats in one space with the stored key, until it leaves the settings", async () => {
  const model = await scripted(showsEnvironment);
  const { host } = stint.platform.credentials;
  await host.put("anthropic", { type: "apiKey", apiKey: model.env.ANTHROPIC_API_KEY, baseUrl: model.url });
  const workspace = newId("ws");
  await stint.configure(workspace, {
    agents: { watch: { heartbeat: { cron: "* * * * * *", prompt: "Look around." } } },
  });
  const ofType = async (type: string) => (await stint.published(workspace)).filter((event) => event.type === type);

  await expect.poll(async () => (await ofType("AgentRunCompleted")).length, { timeout: 20_000 }).toBeGreaterThan(1);
  await stint.configure(workspace, { agents: { watch: {} } });
  await expect.poll(() => ofType("FollowUpCancelled"), { timeout: 20_000 }).toHaveLength(1);

  const requests = await ofType("work.requested");
  await expect.poll(() => ofType("AgentRunCompleted")).toHaveLength(requests.length);
  expect(new Set(requests.map(({ data }) => data.spaceId)).size).toBe(1);
  await expectWake(model, "followUp", { SPACE_ID: requests[0]!.data.spaceId, FOLLOW_UP_ID: requests[0]!.subject });
  await host.delete("anthropic");
});

test("recovery: a ticket's run whose endpoint was down is dispatched again with its lineage", async () => {
  const maintenance = { status: 200, body: "<html>Back soon.</html>" };
  const script: Script = (request) => (reasonOf(request) === "recovery" ? showsEnvironment(request) : maintenance);
  const { model, ticketId, workspace, runs } = await fileTicket(stint, script);
  await expect
    .poll(() => showTicket(stint, ticketId))
    .toMatchObject({ status: "inProgress", recoversAt: expect.any(String) });

  await fireTimer(stint, "ticket", ticketId, workspace);

  const ticket = await ticketAtRest(stint, ticketId);
  expect(ticket).toMatchObject({ status: "done", runs: [{ status: "error" }, { reason: "recovery" }] });
  const { system } = await expectWake(model, "recovery", { RUN_ID: ticket.runs[1]!.runId, TICKET_ID: ticketId });
  expect(system).toContain(`This is attempt 1, after run ${runs[0]!.runId}`);
});

test("recovery: a retry is a new run with the caller's new key, the old limits and one more attempt", async () => {
  const held = gate();
  const first = await stint.start(() => held.opened.then(() => ({ status: 401 })), { settings: { max_turns: 7 } });
  const model = await scripted(showsEnvironment);
  const retry = async (runId: string) => {
    const request = { params: { runId }, body: { credentials: callerCredentials(model.env) } };
    return startedRun(await stint.client.call("POST /v1/runs/{runId}/retry", request));
  };
  await expect(retry(first.runId)).rejects.toMatchObject({ code: "run_not_ended" });
  held.open();
  await stint.wait(first.runId);

  const second = await retry(first.runId);
  await stint.wait(second.run.runId);
  const third = await retry(second.run.runId);
  const { report } = await stint.wait(third.run.runId);

  expect(third.settings.max_turns).toBe(7);
  expect(report.runs).toMatchObject([{ status: "completed", retry: { parentRunId: second.run.runId, attempt: 2 } }]);
  expect(taskOf(await expectWake(model, "recovery", { RUN_ID: report.runId, SPACE_ID: first.spaceId }))).toBe(
    "Do the task.",
  );
});

test("a space's checker reviews another agent's finished work, and never its own", async () => {
  const held = gate();
  const script: Script = async (request) => {
    if (agentOf(request) === "coder") return held.opened.then(() => "It is mended.");
    return request.replies === 0 ? call("post_review", { verdict: "approve", summary: "Sound." }) : "Checked.";
  };
  const workspaceSettings = { agents: { coder: {}, critic: {} } };
  const { model, workspace, spaceId, runId } = await stint.start(script, { agent: "coder", workspaceSettings });
  const { entities } = stint.platform;
  await entities.update(spaceEntity, spaceId, { workspace, correlationId: spaceId }, () => [
    { type: "space.changed", data: { checker: "critic" } },
  ]);

  held.open();

  const space = () => entities.load(spaceEntity, spaceId);
  await expect.poll(async () => (await space()).recent.at(-1)?.text).toContain("Review (approve): Sound.");
  expect(await space()).toMatchObject({ asks: [], waiting: [] });
  expect((await space()).work).toEqual({});
  expect(model.requests.map(agentOf)).toEqual(["coder", "critic", "critic"]);
  expect(model.requests[1]!.system).toContain(`Finished run: ${runId}`);
  expect(taskOf(model.requests[1]!)).toMatch(/Do the task\.[^]*It is mended\./);
});

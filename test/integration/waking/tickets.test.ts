import { expect, test } from "vitest";
import { agentOf, type Script, taskOf } from "../../support/scripted-model.ts";
import { bash, call, gate, startedRun, useStint } from "../../support/stint.ts";
import { expectKeysForgotten, fileTicket, reasonOf, showTicket, ticketAtRest, ticketOf } from "./support.ts";

const stint = useStint({ postgres: true });

test("an assigned ticket runs with its caller's key, is settled by the run, and is listed", async () => {
  const description = "With a NUL \0 and half a pair \ud83d.";
  const { ticketId, workspace, model, credentials } = await fileTicket(stint, ["Mended."], { description });

  expect(await ticketAtRest(stint, ticketId)).toMatchObject({ status: "done", summary: "Mended.", isFinished: true });
  expect(taskOf(model.requests[0]!)).toContain(`Ticket ${ticketId}: Mend it\n\nWith a NUL`);
  await expectKeysForgotten(stint, workspace);

  const again = await stint.client.call("POST /v1/tickets", { body: { workspace, ticketId, title: "x", credentials } });
  expect(again).toMatchObject({ title: "Mend it", runCount: 1 });
  const newer = await stint.client.call("POST /v1/tickets", { body: { workspace, title: "Later" } });
  const list = async (query: object) =>
    (await stint.client.call("GET /v1/tickets", { query: { workspace, ...query } })).tickets;
  await expect.poll(() => list({ limit: 1 })).toMatchObject([{ title: "Later", status: "backlog" }]);
  expect(await list({ before: newer.ticketId })).toMatchObject([{ ticketId, description }]);
  expect(await list({ status: "done", assignee: "coder" })).toHaveLength(1);
});

test("an illegal move, an unknown agent and a missing key are refused, and change nothing", async () => {
  const { params, ticketId, credentials } = await fileTicket(stint, ["Done."], { assignee: undefined });
  const assign = (body: { assignee: string; credentials?: typeof credentials }) =>
    stint.client.call("POST /v1/tickets/{ticketId}/assign", { params, body });

  await expect(
    stint.client.call("POST /v1/tickets/{ticketId}/move", { params, body: { status: "done" } }),
  ).rejects.toThrow("is backlog, and cannot become done. Move it to: open, cancelled.");
  await expect(assign({ assignee: "nobody", credentials })).rejects.toMatchObject({ code: "agent_unknown" });
  await expect(assign({ assignee: "coder" })).rejects.toMatchObject({ code: "missing_key" });
  expect(await showTicket(stint, ticketId)).toMatchObject({ status: "backlog", runCount: 0 });
});

test("a run that ends at a limit leaves its ticket blocked, and a retry of that run settles it", async () => {
  const script = [bash("true"), "Interim summary.", "Finished."];
  const { ticketId, params, credentials, model } = await fileTicket(stint, script, { settings: { max_turns: 1 } });
  const { status, runs } = await ticketAtRest(stint, ticketId);
  expect(status).toBe("blocked");

  await stint.client.call("POST /v1/tickets/{ticketId}/comments", { params, body: { text: "Skip the docs." } });
  const retry = { params: { runId: runs[0]!.runId }, body: { credentials } };
  const { run } = startedRun(await stint.client.call("POST /v1/runs/{runId}/retry", retry));

  expect(await ticketAtRest(stint, ticketId)).toMatchObject({ status: "done", runs: [{}, { runId: run.runId }] });
  expect(taskOf(model.requests.at(-1)!)).toContain("Comment by user: Skip the docs.");
  expect(model.requests.at(-1)!.system).toContain(
    `attempt 1, after run ${runs[0]!.runId}, which got this far:\nInterim`,
  );
});

test("an agent's own move stands when its run completes", async () => {
  const { ticketId } = await fileTicket(stint, (request) =>
    request.replies === 0
      ? call("update_ticket", { ticket_id: ticketOf(request), status: "inReview", comment: "Please look." })
      : "Ready.",
  );

  expect(await ticketAtRest(stint, ticketId)).toMatchObject({
    status: "inReview",
    reason: "Please look.",
    runs: [{ status: "completed" }],
  });
});

test("delegation goes three deep and never in a circle, and a failed child does not read as a success", async () => {
  const next: Record<string, string[]> = { a: ["b"], b: ["a", "c"], c: ["d"], d: ["e"] };
  const script: Script = (request) => {
    if (reasonOf(request) === "childCompleted") return "Noted.";
    if (request.replies > 0) return agentOf(request) === "d" ? { status: 401 } : "Handed on.";
    return {
      calls: next[agentOf(request)]!.map((assignee) => ({ name: "create_ticket", input: { title: "Part", assignee } })),
    };
  };
  const { ticketId, workspace, model } = await fileTicket(stint, script, {}, { a: {}, b: {}, c: {}, d: {}, e: {} });

  expect(await ticketAtRest(stint, ticketId)).toMatchObject({ status: "done", children: [{ status: "done" }] });
  const toldTo = (agent: string) =>
    model.requests
      .flatMap((request) => (agentOf(request) === agent ? request.messages.map(({ text }) => text) : []))
      .join();
  expect(toldTo("b")).toContain("round in a circle (a -> b -> a)");
  expect(toldTo("d")).toContain("handed down 3 times");
  expect(toldTo("c")).toContain("(Part) did not get done (failed)");
  await expectKeysForgotten(stint, workspace);
});

test("cancelling a ticket stops its run and cancels its children", async () => {
  const script: Script = (request) =>
    agentOf(request) === "lead" && request.replies === 0
      ? call("create_ticket", { title: "Part", assignee: "coder" })
      : bash("sleep 60");
  const { ticketId, params, model, credentials } = await fileTicket(stint, script, {}, { lead: {}, coder: {} });
  await expect.poll(() => model.requests).toHaveLength(3);
  const reassign = { params, body: { assignee: "coder", credentials } };
  await expect(stint.client.call("POST /v1/tickets/{ticketId}/assign", reassign)).rejects.toMatchObject({
    code: "ticket_busy",
  });

  await stint.client.call("POST /v1/tickets/{ticketId}/move", { params, body: { status: "cancelled" } });

  const cancelled = { status: "cancelled", isFinished: true, runs: [{ status: "cancelled" }] };
  const parent = await ticketAtRest(stint, ticketId);
  expect(parent).toMatchObject(cancelled);
  expect(await ticketAtRest(stint, parent.children[0]!.ticketId)).toMatchObject(cancelled);
});

test("a reviewer can file a ticket but not start it, and no tool reaches another workspace", async () => {
  const foreign = await fileTicket(stint, [], { assignee: undefined });
  const calls = [
    { name: "create_ticket", input: { title: "Mend it", assignee: "default" } },
    { name: "create_ticket", input: { title: "Mend it" } },
    { name: "get_ticket", input: { ticket_id: foreign.ticketId } },
    { name: "update_ticket", input: { ticket_id: foreign.ticketId, comment: "Hello." } },
  ];
  const { model } = await stint.run([{ calls }, "Filed."], { mode: "review" });

  expect(model.requests[1]!.messages.filter(({ role }) => role === "tool").map(({ text }) => text)).toEqual([
    expect.stringContaining("review mode cannot start work"),
    expect.stringContaining("[backlog] Mend it"),
    expect.stringContaining("There is no ticket"),
    expect.stringContaining("There is no ticket"),
  ]);
});

const item = (id: string, agent: string, ...needs: string[]) => ({
  id,
  title: id,
  description: `Do ${id}.`,
  agent,
  needs,
});

async function orchestrate(tickets: object[], work: Extract<Script, Function>) {
  const script: Script = (request, index) => {
    if (agentOf(request) !== "lead") return work(request, index);
    return request.replies === 0 ? call("propose_orchestration", { goal: "Ship.", tickets }) : "Proposed.";
  };
  const workspaceSettings = { agents: { lead: {}, coder: {}, writer: {} } };
  const { workspace, model } = await stint.run(script, { mode: "orchestrate", agent: "lead", workspaceSettings });
  const list = async () => (await stint.client.call("GET /v1/orchestrations", { query: { workspace } })).orchestrations;
  await expect.poll(list).toMatchObject([{ status: "proposed" }]);
  const { orchestrationId, approvalId } = (await list())[0]!;
  const params = { orchestrationId };
  return {
    workspace,
    model,
    params,
    show: () => stint.client.call("GET /v1/orchestrations/{orchestrationId}", { params }),
    answer: (verb: "approve" | "deny") =>
      stint.client.call(`POST /v1/approvals/{approvalId}/${verb}`, { params: { approvalId }, body: { by: "user" } }),
  };
}

test("an approved orchestration runs its tickets in the order of their needs, on the same files", async () => {
  const tickets = [item("docs", "writer", "code", "api"), item("code", "coder"), item("api", "writer")];
  const { answer, show, model, workspace } = await orchestrate(tickets, (request) => {
    const id = /Do (\w+)\./.exec(taskOf(request))![1];
    return request.replies === 0 ? bash(`touch ${id}; ls`) : `Did ${id}.`;
  });
  expect(model.requests).toHaveLength(2);

  await answer("approve");

  await expect.poll(show, { timeout: 20_000 }).toMatchObject({ status: "completed" });
  const last = model.requests.at(-1)!;
  expect(taskOf(last)).toMatch(/Do docs\.[^]*is done\.\nDid code\.[^]*is done\.\nDid api\./);
  expect(last.last.text).toContain("api\ncode\ndocs");
  await expectKeysForgotten(stint, workspace);
});

test("a failed ticket cancels those that need it, and the orchestration fails once the others have ended", async () => {
  const tickets = [item("a", "coder"), item("b", "coder", "a"), item("c", "coder", "b"), item("d", "writer")];
  const { answer, show } = await orchestrate(tickets, (request) =>
    agentOf(request) === "coder" ? { status: 401 } : "Done.",
  );

  await answer("approve");

  await expect.poll(show, { timeout: 20_000 }).toMatchObject({ status: "failed" });
  expect((await show()).tickets.map(({ outcome }) => outcome)).toEqual(["failed", "cancelled", "cancelled", "done"]);
});

test("a denied orchestration makes no ticket, and a cancelled one ends those that it has", async () => {
  const tickets = [item("a", "coder"), item("b", "coder", "a")];
  const denied = await orchestrate(tickets, () => "Done.");
  await denied.answer("deny");
  await expect.poll(denied.show).toMatchObject({ status: "denied" });
  await expect(showTicket(stint, (await denied.show()).tickets[0]!.ticketId)).rejects.toThrow("There is no ticket");

  const { answer, params, model } = await orchestrate(tickets, () => gate().opened.then(() => "Never."));
  await answer("approve");
  await expect.poll(() => model.requests).toHaveLength(3);
  const cancelled = await stint.client.call("POST /v1/orchestrations/{orchestrationId}/cancel", { params });
  for (const { ticketId } of cancelled.tickets)
    await expect.poll(() => showTicket(stint, ticketId)).toMatchObject({ status: "cancelled", isFinished: true });
});

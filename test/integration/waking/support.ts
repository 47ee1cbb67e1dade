import { expect } from "vitest";
import { newId } from "../../../infra/new-id.ts";
import type { RouteInput } from "../../../schemas/api/routes.ts";
import type { EntityKind, StoredEvent } from "../../../schemas/events/entities.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import type { AgentLayer } from "../../../schemas/settings/agent.ts";
import type { Script, ScriptedRequest } from "../../support/scripted-model.ts";
import { scripted, type TestStint } from "../../support/stint.ts";

export const reasonOf = (request: ScriptedRequest) => /Wake reason: (\w+)/.exec(request.system)![1]!;
export const ticketOf = (request: ScriptedRequest) => /^Ticket: (\S+)/m.exec(request.system)![1]!;

export async function journalOf<Kind extends EntityKind>(stint: TestStint, kind: Kind, id: string) {
  const events: StoredEvent<EntityKind>[] = [];
  for await (const commit of stint.platform.journal.read<EntityKind>({ kind, id })) events.push(...commit.events);
  return events as { type: string; at: string; data: any }[];
}

/** Does what the scheduler will do when the time comes, and twice, as it may. Gives the timer. */
export async function fireTimer(stint: TestStint, kind: "ticket" | "followUp", id: string, workspace: string) {
  const timer = (await journalOf(stint, kind, id)).findLast(({ type }) => type === "timer.set")!;
  const fired = { type: "timer.fired", data: timer.data } as const;
  await stint.platform.journal.send({ kind, id }, { workspace, correlationId: id }, [fired, fired]);
  return timer;
}

/** Waits until the encrypted store holds no key that any event of the workspace's entities named. */
export async function expectKeysForgotten(stint: TestStint, workspace: string) {
  const events = await stint.published(workspace);
  const refs = events.flatMap(({ data }) => data.refs ?? data.credentialRef ?? []) as string[];
  expect(refs.length).toBeGreaterThan(0);
  const { credentials } = stint.platform;
  await expect
    .poll(async () => (await Promise.all(refs.map((ref) => credentials.secretValues(ref)))).flat())
    .toEqual([]);
}

/** A ticket in a workspace of its own, made with the key of a scripted model. */
export async function fileTicket(
  stint: TestStint,
  script: Script,
  request: Partial<RouteInput<"POST /v1/tickets">["body"]> = {},
  agents: Record<string, AgentLayer> = { coder: {} },
) {
  const model = await scripted(script);
  const workspace = newId("ws");
  const credentials = callerCredentials(model.env);
  await stint.configure(workspace, { agents });
  const place = { folder: stint.newFolder(), inPlace: true };
  const body = { workspace, title: "Mend it", assignee: Object.keys(agents)[0], credentials, ...place, ...request };
  const ticket = await stint.client.call("POST /v1/tickets", { body });
  return { ...ticket, model, credentials, params: { ticketId: ticket.ticketId } };
}

export function showTicket(stint: TestStint, ticketId: string) {
  return stint.client.call("GET /v1/tickets/{ticketId}", { params: { ticketId } });
}

export async function ticketAtRest(stint: TestStint, ticketId: string) {
  for await (const _change of stint.client.stream("GET /v1/tickets/{ticketId}/stream", { params: { ticketId } }));
  return showTicket(stint, ticketId);
}

import { AckPolicy, connect, type NatsConnection } from "nats";
import { expect, onTestFinished, test, vi } from "vitest";
import { COPY } from "../../infra/local/nats-server.ts";
import { openLocalServers } from "../../infra/local/servers.ts";
import { silentLog as log } from "../../infra/log.ts";
import { connectNats } from "../../infra/nats/connect.ts";
import { Outages } from "../../infra/nats/outages.ts";
import { deleteFromOutsideCopy, ensureOutsideCopy } from "../../infra/nats/outside-copy.ts";
import { localProcesses, temporaryHome } from "../support/servers/local-home.ts";

const EVENTS = "STINT_EVENTS";
const DAY_NANOS = 86_400e9;

async function signIn(servers: string, user: string, pass: string) {
  const connection = await connect({ servers, user, pass, reconnectTimeWait: 50, maxReconnectAttempts: -1 });
  onTestFinished(() => connection.close());
  return connection;
}

/** Stint's side: a journal, the public stream with one old event, and a consumer of its own. */
async function startStint() {
  const home = temporaryHome();
  const servers = await openLocalServers({ home, needs: { nats: true, postgres: false }, log });
  onTestFinished(() => servers.close());
  const { host, username, password } = new URL(servers.natsUrl!);
  const stint = await signIn(host, username, password);
  const manager = await stint.jetstreamManager();
  await manager.streams.add({ name: "JOURNAL", subjects: ["stint.journal.>"] });
  await manager.streams.add({ name: EVENTS, subjects: ["stint.events.>"], max_age: DAY_NANOS });
  await manager.consumers.add(EVENTS, { durable_name: "dispatcher", ack_policy: AckPolicy.Explicit });

  const emit = (subject: string, id: string) =>
    stint.jetstream({ timeout: 500 }).publish(`stint.events.${subject}`, JSON.stringify({ id }), { msgID: id });
  await emit("acme.AgentRunCompleted", "old");

  const [access, again] = await Promise.all([ensureOutsideCopy(home, log), ensureOutsideCopy(home, log)]);
  expect(again).toEqual(access);
  return { home, servers, manager, emit, access, outsider: await signIn(access.url, access.user, access.password) };
}

async function nextId(outsider: NatsConnection, consumer: string) {
  const message = await (await outsider.jetstream().consumers.get(EVENTS, consumer)).next({ expires: 25_000 });
  await message?.ackAck();
  return message?.json<{ id: string }>().id;
}

test("an outside consumer gets the old and new events that it filters for, also after a crash", async () => {
  const { home, emit, access, outsider } = await startStint();
  const { consumers, streams } = await outsider.jetstreamManager();
  const filter_subject = "stint.events.*.AgentRunCompleted";
  await consumers.add(EVENTS, { durable_name: "billing", ack_policy: AckPolicy.Explicit, filter_subject });
  await emit("acme.run.restarted", "other");
  await emit("acme.AgentRunCompleted", "new");

  expect([await nextId(outsider, "billing"), await nextId(outsider, "billing")]).toEqual(["old", "new"]);
  expect(await streams.list().next()).toMatchObject([{ config: { name: EVENTS, max_age: DAY_NANOS } }]);

  process.kill(localProcesses(home).nats!, "SIGKILL");
  await vi.waitFor(() => emit("acme.TicketAssigned", "later"), { timeout: 20_000 });
  await vi.waitFor(() => outsider.flush(), { timeout: 20_000 });
  expect(await ensureOutsideCopy(home, log)).toEqual(access);
  await consumers.add(EVENTS, {
    name: "tickets",
    ack_policy: AckPolicy.Explicit,
    filter_subject: "*.*.*.TicketAssigned",
  });
  expect(await nextId(outsider, "tickets")).toBe("later");
});

test("an outside consumer can neither write into Stint's streams nor touch its consumers", async () => {
  const { manager, emit, outsider } = await startStint();
  const theirs = await outsider.jetstreamManager();
  const crossing = `${COPY.api}.CONSUMER.CREATE.${EVENTS}`;
  const intoJournal = { ack_policy: AckPolicy.None, deliver_subject: "stint.journal.run" };
  const request = JSON.stringify({ stream_name: EVENTS, config: intoJournal });

  // Each target is tried directly, as the subject for the server's answer, and as the subject for deliveries.
  const targets = [
    "stint.journal.run",
    "stint.events.acme.Forged",
    `$JS.API.CONSUMER.DELETE.${EVENTS}.dispatcher`,
    `${COPY.api}.CONSUMER.DELETE.${EVENTS}.dispatcher`,
    `$JS.API.STREAM.PURGE.${EVENTS}`,
    crossing,
  ];
  for (const target of targets) {
    outsider.publish(target, target === crossing ? request : "");
    outsider.publish(`$JS.API.CONSUMER.CREATE.${EVENTS}`, request, { reply: target });
    if (!target.startsWith("$JS")) outsider.subscribe(target);
    await theirs.consumers.add(EVENTS, { ack_policy: AckPolicy.None, deliver_subject: target });
  }
  await expect(theirs.consumers.delete(EVENTS, "dispatcher")).rejects.toThrow("consumer not found");
  await expect(theirs.streams.info("JOURNAL")).rejects.toThrow("stream not found");
  await expect(theirs.streams.delete(EVENTS)).rejects.toThrow(/permissions violation/i);
  await theirs.consumers.add(EVENTS, { durable_name: "dispatcher", ack_policy: AckPolicy.Explicit });
  await emit("acme.AgentRunCompleted", "new");
  expect([await nextId(outsider, "dispatcher"), await nextId(outsider, "dispatcher")]).toEqual(["old", "new"]);

  expect((await manager.streams.info("JOURNAL")).state.messages).toBe(0);
  expect((await manager.streams.info(EVENTS)).state.messages).toBe(2);
  expect(await manager.consumers.list(EVENTS).next()).toMatchObject([{ name: "dispatcher", num_pending: 2 }]);
});

test("a home that never ran NATS has no copy to give", async () => {
  await expect(ensureOutsideCopy(temporaryHome(), log)).rejects.toMatchObject({ code: "nats_not_local" });
});

test("a purge deletes its events from the copy, and no others", async () => {
  const { home, servers, emit, outsider } = await startStint();
  await emit("acme.AgentRunCompleted", "new");
  const connection = await connectNats(servers.natsUrl!, log);
  onTestFinished(() => connection.close());
  const platform = { home, log, store: { connection, outages: new Outages(connection, log) } };

  await deleteFromOutsideCopy(platform, [1]);
  await deleteFromOutsideCopy(platform, [1]);

  await (
    await outsider.jetstreamManager()
  ).consumers.add(EVENTS, { durable_name: "late", ack_policy: AckPolicy.Explicit });
  expect(await nextId(outsider, "late")).toBe("new");
});

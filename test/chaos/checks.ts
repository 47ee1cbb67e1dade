import pg from "pg";
import { becomesTrueWithin } from "../../infra/async/pause.ts";
import type { Evidence, JournalEvent } from "./evidence.ts";
import { AGENT_LIMIT } from "./kinds.ts";
import { runCli } from "./serve-process.ts";
import { tally } from "./tally.ts";
import { STEERING } from "./workload.ts";

/** Yields a line for each violation. */
export type Check = (evidence: Evidence) => Iterable<string> | AsyncIterable<string>;

/** What must hold after any faults. To check something more, add an entry. */
export const checks: Record<string, Check> = {
  *"every run has one AgentRunCompleted"({ workload, published, journals }) {
    const endings = tally(published.flatMap(({ type, subject }) => (type === "AgentRunCompleted" ? subject : [])));
    for (const runId of new Set([...workload.accepted.keys(), ...journals.keys()])) {
      const last = journals.get(runId)?.at(-1)?.type ?? "nothing";
      if (endings.get(runId) !== 1) yield `${runId} has ${endings.get(runId) ?? 0}, and its journal ends in ${last}`;
    }
  },

  *"a run completes unless it was stopped, or lost its worker three times"({ workload, journals }) {
    for (const [runId, events] of journals) {
      const [ending] = dataOf(events, "AgentRunCompleted");
      if (!ending || ending.status === "completed" || ending.failure?.family === "processLost") continue;
      if (ending.status === "cancelled" && workload.accepted.get(runId) === "stopped") continue;
      yield `${runId} ended as ${ending.status}: ${ending.failure?.message}`;
    }
  },

  *"every chain leaves one closing message"({ published }) {
    const closings = tally(
      published.flatMap(({ type, data }) => (type === "MessageReceived" && data.closes?.runId) || []),
    );
    for (const { type, subject, data } of published) {
      if (type === "run.requested" && data.relation === "root" && closings.get(subject) !== 1)
        yield `${subject} has ${closings.get(subject) ?? 0}`;
    }
  },

  *"every subagent's result reaches its parent"({ journals }) {
    for (const [runId, events] of journals) {
      const { started = 0, counted = 0 } = dataOf(events, "AgentRunCompleted")[0]?.subagents ?? {};
      const wasLost = dataOf(events, "AgentRunCompleted")[0]?.failure?.family === "processLost";
      if (counted !== started && !wasLost) yield `${runId} counts ${counted} of ${started}`;
    }
  },

  *"no line is twice in the file that the tools append to"({ lines }) {
    for (const [line, times] of tally(lines)) if (times > 1) yield `${line} is there ${times} times`;
  },

  *"the journal knows every line, and every call that succeeded left its line"({ lines, journals }) {
    const [written, known] = [new Set(lines), new Set<string>()];
    for (const [runId, events] of journals) {
      const calls = dataOf(events, "model.replied").flatMap(({ parts }) =>
        parts.filter(({ name }: any) => name === "bash"),
      );
      for (const call of calls) {
        const line = /call-\d+/.exec(JSON.stringify(call))![0];
        const ofCall = (type: string) => dataOf(events, type).filter(({ callId }) => callId === call.id);
        const [starts, results] = [ofCall("tool.started"), ofCall("tool.completed")];
        if (starts.length > 0) known.add(line);
        if (starts.length > 1 || results.length !== 1)
          yield `${line} of ${runId} has ${starts.length} starts and ${results.length} results`;
        else if (!results[0].isError && !written.has(line)) yield `${line} of ${runId} succeeded and is missing`;
      }
    }
    for (const line of written) if (!known.has(line)) yield `${line} was written, and no journal says that it started`;
  },

  *"every acknowledged steering message is delivered once"({ workload, journals }) {
    const deliveries = [...journals.values()].flatMap((events) => {
      const texts = [
        ...dataOf(events, "steering.delivered").flatMap(({ messages }) => messages.map(({ text }: any) => text)),
        // A message that came after the ending is a new run's task.
        ...dataOf(events, "run.requested").flatMap(({ relation, task }) => (relation === "root" ? task : [])),
      ];
      const wasLost = dataOf(events, "AgentRunCompleted")[0]?.failure?.family === "processLost";
      return (texts.join().match(STEERING) ?? []).map((text) => ({ text, wasLost }));
    });
    for (const text of workload.steering) {
      const own = deliveries.filter((delivery) => delivery.text === text);
      const seen = workload.seenByModel.get(text) ?? 0;
      if (own.length !== 1) yield `${text} was delivered ${own.length} times`;
      else if (seen !== own.length && !own[0]?.wasLost) yield `the model saw ${text} ${seen} times`;
    }
  },

  *"each run's public events come in the order of its journal"({ published, journals }) {
    const places = new Map(published.map(({ id }, place) => [id, place]));
    for (const [runId, events] of journals) {
      // A command whose acknowledgement was lost is stored again, and its place is that of the first.
      const firsts = events.filter(
        ({ id, data }, index) => !data.commandId || events.findIndex((each) => each.id === id) === index,
      );
      const order = firsts.flatMap(({ id }) => places.get(id) ?? []);
      if (order.some((place, index) => place < (order[index - 1] ?? 0))) yield `${runId} has the order ${order.join()}`;
    }
  },

  *"an agent never has more runs at work than its limit"({ workload, journals }) {
    const changes = [...journals].flatMap(([runId, events]) => {
      if (workload.accepted.get(runId) !== "limited") return [];
      // A run that waits, as after a drain, gives its slot up.
      const turns = events.filter(({ type }) => ["run.claimed", "run.waiting", "AgentRunCompleted"].includes(type));
      return turns.flatMap(({ type, at }, index) => {
        const by = Number(type === "run.claimed") - Number(turns[index - 1]?.type === "run.claimed");
        return by === 0 ? [] : { at, by };
      });
    });
    let atWork = 0;
    for (const { at, by } of changes.sort((a, b) => a.at.localeCompare(b.at) || a.by - b.by)) {
      if ((atWork += by) > AGENT_LIMIT) yield `${atWork} were at work at ${at}`;
    }
  },

  *"no process ends by itself"({ world }) {
    for (const copy of world.copies) yield* copy.crashes;
  },

  async *"stint doctor finds nothing wrong"({ workload }) {
    const { checks: found } = await workload.ask((api) => api.call("GET /v1/server/checks", {}));
    for (const { name, state, detail } of found) if (state === "failed") yield `${name}: ${detail}`;
  },

  async *"rebuilt read models equal the live ones"({ world, workload, journals }) {
    await becomesTrueWithin(30_000, async () => {
      const { done, total } = await workload.ask((api) => api.call("GET /v1/server/projection", {}));
      return done === total;
    });
    const live = await readModels(world.postgres.url);
    const { failed, stderr } = await runCli(["rebuild"], world.env);
    if (failed) yield `stint rebuild failed: ${stderr}`;
    const rebuilt = await readModels(world.postgres.url);
    if (live.size < journals.size) yield `${live.size} rows cannot hold ${journals.size} runs`;
    for (const row of live) if (!rebuilt.has(row)) yield `only live: ${row}`;
    for (const row of rebuilt) if (!live.has(row)) yield `only rebuilt: ${row}`;
  },
};

export function dataOf(events: JournalEvent[], type: string): any[] {
  return events.filter((event) => event.type === type).map(({ data }) => data);
}

/** Every row of every table, as text, but for the tables' own bookkeeping. */
async function readModels(url: string): Promise<Set<string>> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    const rows = new Set<string>();
    const tables =
      "select tablename from pg_tables where schemaname = 'public' and tablename !~ 'migrations|checkpoints'";
    for (const { tablename } of (await client.query(tables)).rows) {
      // The last digits of a sum depend on how its terms were batched.
      const row = tablename === "stint_meter_totals" ? "(name, labels, round(value::numeric, 8))" : "t";
      const content = await client.query(`select ${row}::text as t from ${client.escapeIdentifier(tablename)} t`);
      for (const { t } of content.rows) rows.add(`${tablename} ${t}`);
    }
    return rows;
  } finally {
    await client.end();
  }
}

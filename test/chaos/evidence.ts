import { readFileSync } from "node:fs";
import { jetstream } from "@nats-io/jetstream";
import { pause } from "../../infra/async/pause.ts";
import { silentLog } from "../../infra/log.ts";
import { connectNats } from "../../infra/nats/connect.ts";
import { type CloudEvent, EVENTS_STREAM } from "../../schemas/events/public.ts";
import type { Workload } from "./workload.ts";
import type { World } from "./world.ts";

/** Longer than the longest wait of a healthy run between two public events. */
const QUIET_MS = 5000;
const STUCK_MS = 60_000;

export type Published = CloudEvent & { data: any };
export type JournalEvent = { id: string; type: string; at: string; data: any };

/** What can be seen from outside, once the faults are over and the work has come to rest. */
export interface Evidence {
  world: World;
  workload: Workload;
  /** The public stream, in order, each id once. */
  published: Published[];
  /** How many messages repeated an id, as delivery at least once allows. */
  repeats: number;
  /** By run id, as the API gives them. */
  journals: Map<string, JournalEvent[]>;
  /** The file that the tools append to. */
  lines: string[];
}

export async function gatherEvidence(world: World, workload: Workload): Promise<Evidence> {
  const { published, repeats } = await readUntilRest(world, workload);
  const journals = new Map<string, JournalEvent[]>();
  for (const { subject: runId } of published.filter(({ type }) => type === "run.requested")) {
    await workload.ask(async (api) => {
      const events: JournalEvent[] = [];
      for await (const event of api.stream("GET /v1/runs/{runId}/events", { params: { runId }, query: {} }))
        events.push(event);
      journals.set(runId, events);
    });
  }
  const lines = readFileSync(workload.linesPath, "utf8").trimEnd().split("\n");
  return { world, workload, published, repeats, journals, lines };
}

/** Reads the public stream until every run has ended and nothing more comes, or until none has moved on for too long. */
async function readUntilRest(world: World, workload: Workload) {
  const connection = await connectNats(world.nats.url, silentLog);
  const byId = new Map<string, Published>();
  const open = new Set(workload.accepted.keys());
  let [messages, heardAt] = [0, performance.now()];
  try {
    const consumer = await workload.ask(() => jetstream(connection).consumers.get(EVENTS_STREAM));
    const reading = await consumer.consume({
      callback(message) {
        const event = message.json<Published>();
        messages++;
        // A run that backs off for ever is stuck too.
        if (open.size === 0 || ["run.started", "AgentRunCompleted"].includes(event.type)) heardAt = performance.now();
        if (byId.has(event.id)) return;
        byId.set(event.id, event);
        if (event.type === "run.requested") open.add(event.subject);
        if (event.type === "AgentRunCompleted") open.delete(event.subject);
      },
    });
    while (performance.now() - heardAt < (open.size > 0 ? STUCK_MS : QUIET_MS)) await pause(100);
    reading.stop();
  } finally {
    await connection.close();
  }
  return { published: [...byId.values()], repeats: messages - byId.size };
}

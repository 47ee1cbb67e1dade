// A service that reacts to Stint's runs. It needs only the `nats` package:
//
//   eval "$(stint env)"
//   node docs/examples/consumer.mjs [--until-settled]
//
// With --until-settled it leaves after the first piece of work has ended.
import { AckPolicy, connect } from "nats";

const { EVENTS_NATS_URL: servers, EVENTS_NATS_USER: user, EVENTS_NATS_PASSWORD: pass } = process.env;
if (!servers) {
  console.error('EVENTS_NATS_URL is not set. Get it with: eval "$(stint env)"');
  process.exit(2);
}

const connection = await connect({ servers, user, pass, maxReconnectAttempts: -1 });

// A durable consumer remembers what it has acknowledged, so this service misses nothing while it is down.
const manager = await connection.jetstreamManager();
await manager.consumers.add("STINT_EVENTS", {
  durable_name: "example",
  ack_policy: AckPolicy.Explicit,
  // One event at a time keeps them in order, even after a crash.
  max_ack_pending: 1,
});

const consumer = await connection.jetstream().consumers.get("STINT_EVENTS", "example");
for await (const message of await consumer.consume()) {
  // An event may come twice, with the same id. A reaction with an effect should remember that id.
  const event = message.json();
  console.log(`${event.type.padEnd(22)}${event.subject}  ${describe(event)}`.trimEnd());
  await message.ackAck();
  if (event.data.settlesWork && process.argv.includes("--until-settled")) break;
}
await connection.close();

function describe({ type, data }) {
  switch (type) {
    case "run.restarted":
      return `continues as ${data.childRunId}, restarts left: ${data.restartsLeft}`;
    case "AgentRunCompleted":
      return `${data.status}, turns: ${data.total.turns}${data.settlesWork ? ", settles the work" : ""}`;
    default:
      return "";
  }
}

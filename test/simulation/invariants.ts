import { slotsEntity } from "../../machines/agent/slots.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { openOrders } from "../../machines/space/state.ts";
import type { EntityKind } from "../../schemas/events/entities.ts";
import type { RunData, RunEvent } from "../../schemas/events/run.ts";
import { tally } from "../chaos/tally.ts";
import type { Stored } from "./memory-journal.ts";
import type { Simulation } from "./simulation.ts";

/** What must hold once the work has come to rest. Each yields a line for each violation. */
export const invariants: Record<string, (simulation: Simulation) => Iterable<string>> = {
  *"no reaction fails"({ queues }) {
    for (const { failures } of queues.values()) yield* failures.map((error) => (error as Error).stack!);
  },

  *"every run ends once, and in error only after losing three workers"(simulation) {
    for (const { id, all } of runsOf(simulation)) {
      const endings = all("AgentRunCompleted");
      if (endings.length !== 1) yield `${id} ended ${endings.length} times`;
      for (const { failure } of endings) if (failure && failure.family !== "processLost") yield failure.message;
    }
  },

  *"no side effect happens twice, or before the journal knows of it"(simulation) {
    const started = runsOf(simulation).flatMap(({ all }) => all("tool.started").map(({ callId }) => callId));
    for (const [call, times] of tally(simulation.agent.effects)) {
      if (times > 1 || !started.includes(call)) yield `${call} happened ${times} times`;
    }
  },

  *"every call has one result, and one that succeeded has happened"(simulation) {
    for (const { all } of runsOf(simulation)) {
      for (const call of all("model.replied").flatMap(({ parts }) =>
        parts.filter((part) => part.type === "toolCall"),
      )) {
        const results = all("tool.completed").filter(({ callId }) => callId === call.id);
        if (results.length !== 1) yield `${call.id} has ${results.length} results`;
        else if (call.name === "act" && !results[0]!.isError && !simulation.agent.effects.includes(call.id))
          yield `${call.id} did not happen`;
      }
    }
  },

  *"only a run's newest owner writes its steps"(simulation) {
    for (const { id, commits } of runsOf(simulation)) {
      let owner: string | undefined;
      for (const { writer, events } of commits) {
        for (const event of events) if (event.type === "run.claimed") owner = event.data.workerId;
        if (writer.name.startsWith("worker") && writer.name !== owner) yield `${writer.name} wrote to ${id}`;
      }
    }
  },

  *"every message reaches one run, unless a stop withdraws it"(simulation) {
    const texts = runsOf(simulation).flatMap(({ all }) => [
      ...all("run.requested").flatMap(({ relation, task }) => (relation === "root" ? task : [])),
      ...all("steering.delivered").flatMap(({ messages }) => messages.map(({ text }) => text)),
    ]);
    for (const { said, hasStopped } of simulation.users) {
      for (const message of said) {
        const times = texts.join().split(message).length - 1;
        if (times > 1 || (times === 0 && !hasStopped)) yield `${message} reached ${times}`;
      }
    }
  },

  *"every chain leaves one closing message, and every space ends idle"(simulation) {
    for (const { spaceId } of simulation.users) {
      const events = eventsOf(simulation, "space", spaceId);
      const closings = tally(
        events.flatMap((each) => (each.type === "MessageReceived" && each.data.closes?.runId) || []),
      );
      for (const { data } of events.filter((event) => event.type === "work.opened"))
        if (closings.get(data.runId) !== 1) yield `${data.runId} has ${closings.get(data.runId) ?? 0}`;
      const space = events.reduce(spaceEntity.evolve, spaceEntity.initial);
      for (const { runId } of [...openOrders(space), ...space.asks]) yield `${runId} is still open`;
    }
  },

  *"no run takes more turns than its limit"(simulation) {
    for (const { id, all } of runsOf(simulation)) {
      const turns = all("model.replied").filter(({ finale }) => !finale).length;
      if (turns > all("run.requested")[0]!.settings.max_turns) yield `${id} took ${turns}`;
    }
  },

  *"an agent never holds more slots than its limit, and none in the end"(simulation) {
    for (const id of idsOf(simulation, "agent")) {
      let slots = slotsEntity.initial;
      for (const event of eventsOf(simulation, "agent", id)) {
        slots = slotsEntity.evolve(slots, event);
        if (slots.held.length > simulation.plan.limits.max_concurrent_runs) yield `${slots.held.length} were held`;
      }
      for (const { runId } of [...slots.held, ...slots.queue]) yield `${runId} keeps its slot`;
    }
  },
};

function idsOf({ journal }: Simulation, kind: EntityKind) {
  return [...new Set(journal.commits.flatMap(({ entity }) => (entity.kind === kind ? entity.id : [])))];
}

function eventsOf<Kind extends EntityKind>({ journal }: Simulation, kind: Kind, id: string) {
  return journal.of({ kind, id }).flatMap(({ events }) => events);
}

export function runsOf(simulation: Simulation) {
  return idsOf(simulation, "run").map((id) => {
    const commits: Stored<"run">[] = simulation.journal.of({ kind: "run", id });
    const all = <Type extends RunEvent["type"]>(type: Type) =>
      eventsOf(simulation, "run", id).flatMap((event) => (event.type === type ? [event.data as RunData<Type>] : []));
    return { id, commits, all };
  });
}

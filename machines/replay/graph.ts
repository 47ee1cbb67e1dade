import type { AnyStateMachine, AnyStateNode } from "xstate";
import type { MachineGraph } from "../../schemas/replay.ts";

/** A machine's states, and the transitions that change state, with the events between two states gathered. */
export function graphOf(machine: AnyStateMachine): MachineGraph {
  const nodes = descendantsOf(machine.root);
  const states = nodes.map(({ id, key, parent, type, description }) => ({
    id,
    name: key,
    parent: parent === machine.root ? undefined : parent?.id,
    kind: type,
    isInitial: parent?.config.initial === key,
    description,
  }));
  return { name: machine.id, states, transitions: [machine.root, ...nodes].flatMap(transitionsFrom) };
}

function descendantsOf(node: AnyStateNode): AnyStateNode[] {
  return Object.values(node.states).flatMap((child) => [child, ...descendantsOf(child)]);
}

function transitionsFrom(node: AnyStateNode): MachineGraph["transitions"] {
  const eventsTo = new Map<string, Set<string>>();
  for (const { eventType, target = [] } of [...[...node.transitions.values()].flat(), ...(node.always ?? [])]) {
    for (const { id } of target) eventsTo.set(id, (eventsTo.get(id) ?? new Set<string>()).add(eventType || "always"));
  }
  return [...eventsTo].map(([to, events]) => ({ from: node.id, to, events: [...events] }));
}

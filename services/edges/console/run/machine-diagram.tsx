import type { ReactNode } from "react";
import type { MachineGraph } from "../../../../schemas/replay.ts";
import { useApi } from "../api.ts";
import { Graph } from "../parts/graph.tsx";
import { Loaded } from "../parts/states.tsx";
import { inWords } from "../parts/status.tsx";

type State = MachineGraph["states"][number];

/** The state that an arrow to a group, or to its history, is drawn to. */
function entryOf(states: State[], id: string): string {
  const state = states.find((each) => each.id === id);
  const group = state?.kind === "history" ? state.parent : id;
  const initial = states.find(({ parent, isInitial }) => parent === group && isInitial);
  return initial ? entryOf(states, initial.id) : id;
}

/** An arrow that leaves a group may leave any of its states. It is drawn from those where that is usual. */
const USUAL_EXITS: Record<string, string[] | undefined> = {
  "run.open": ["answered", "summedUp", "restarted"],
  "run.open.running": ["thinking", "acting"],
};

function arrowsOf({ states, transitions }: MachineGraph): { from: string; to: string }[] {
  const arrows = transitions.flatMap(({ from, to }) => {
    const exits = states.filter(({ id, name }) => USUAL_EXITS[from]?.includes(name) ?? id === from);
    return exits.map(({ id }) => ({ from: id, to: entryOf(states, to) }));
  });
  return [
    ...new Map(
      arrows.filter(({ from, to }) => from !== to).map((arrow) => [`${arrow.from} ${arrow.to}`, arrow]),
    ).values(),
  ];
}

export function MachineDiagram({ passed, current }: { passed: string[]; current: string | undefined }): ReactNode {
  return (
    <Loaded from={useApi("GET /v1/machines/{name}", { params: { name: "run" } }, { live: false })}>
      {(machine) => (
        <Graph
          label="The run machine, with the states of this turn"
          boxes={machine.states
            .filter(({ kind }) => kind === "atomic" || kind === "final")
            .map(({ id, name }) => ({
              id,
              label: inWords(name),
              tone: passed.includes(name) || name === current ? "busy" : "plain",
              isLit: name === current,
            }))}
          arrows={arrowsOf(machine)}
        />
      )}
    </Loaded>
  );
}

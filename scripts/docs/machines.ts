import { readdirSync, readFileSync } from "node:fs";
import { type AnyStateMachine, StateMachine } from "xstate";
import { graphOf } from "../../machines/replay/graph.ts";
import type { MachineGraph } from "../../schemas/replay.ts";
import { code, table } from "./markdown.ts";

const FOLDER = new URL("../../machines/", import.meta.url);

/** A section for every XState machine that a file under machines/ exports. */
export async function machineReference(): Promise<string> {
  const files = readdirSync(FOLDER, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
  const found = new Map<AnyStateMachine, string>();
  for (const file of files.toSorted()) {
    const url = new URL(file, FOLDER);
    const machines = Object.values(await import(url.href)).filter((each) => each instanceof StateMachine);
    if (machines.length === 0 && /\bcreateMachine\(/.test(readFileSync(url, "utf8")))
      throw new Error(`machines/${file} does not export its machine, which would be missing from the docs.`);
    for (const machine of machines) found.set(machine, found.get(machine) ?? file);
  }
  return [...found].flatMap(([machine, file]) => sectionOf(graphOf(machine), file)).join("\n\n");
}

function sectionOf(graph: MachineGraph, file: string): string[] {
  const described = graph.states.flatMap(({ name, description }) => (description ? [[code(name), description]] : []));
  return [
    `## ${code(graph.name)}`,
    `From [machines/${file}](../machines/${file}).`,
    ["```mermaid", "stateDiagram-v2", ...diagramOf(graph), "```"].join("\n"),
    ...(described.length > 0 ? [table(["State", "Meaning"], described)] : []),
  ];
}

function diagramOf({ name: top, states, transitions }: MachineGraph): string[] {
  const nodeOf = (id: string) => id.replace(/\W/g, "_");
  // An arrow from a box to something inside it cannot be drawn, so it starts at a stand-in for all that the box holds.
  const inward = transitions.filter(({ from, to }) => to.startsWith(`${from}.`));
  const linesIn = (parent: string): string[] => {
    const standIn = inward.some(({ from }) => from === parent) ? [`state "any state" as ${nodeOf(parent)}_any`] : [];
    const children = states
      .filter((state) => (state.parent ?? top) === parent)
      .flatMap(({ id, name, kind, isInitial }) => {
        const [node, inner] = [nodeOf(id), linesIn(id)];
        return [
          `state "${kind === "history" ? `${name} (history)` : name}" as ${node}`,
          ...(inner.length > 0 ? [`state ${node} {`, ...inner, "}"] : []),
          ...(isInitial ? [`[*] --> ${node}`] : []),
          ...(kind === "final" ? [`${node} --> [*]`] : []),
        ];
      });
    return [...children, ...standIn].map((line) => `  ${line}`);
  };
  const arrows = transitions.map(
    (each) =>
      `  ${nodeOf(each.from)}${inward.includes(each) ? "_any" : ""} --> ${nodeOf(each.to)}: ${each.events.join(", ")}`,
  );
  return [...linesIn(top), ...arrows];
}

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
  const linesIn = (parent: string | undefined): string[] =>
    states
      .filter((state) => state.parent === parent)
      .flatMap(({ id, name, kind, isInitial }) => {
        const [node, inner] = [nodeOf(id), linesIn(id)];
        return [
          `state "${kind === "history" ? `${name} (history)` : name}" as ${node}`,
          ...(inner.length > 0 ? [`state ${node} {`, ...inner, "}"] : []),
          ...(isInitial ? [`[*] --> ${node}`] : []),
          ...(kind === "final" ? [`${node} --> [*]`] : []),
        ];
      })
      .map((line) => `  ${line}`);
  const anywhere = transitions.some(({ from }) => from === top) ? [`  state "any state" as ${nodeOf(top)}`] : [];
  const arrows = transitions.map(({ from, to, events }) => `  ${nodeOf(from)} --> ${nodeOf(to)}: ${events.join(", ")}`);
  return [...linesIn(undefined), ...anywhere, ...arrows];
}

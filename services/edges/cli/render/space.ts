import type { NumberedMessage, SpaceSummary, SpaceView } from "../../../../schemas/api/spaces.ts";
import { formatAge } from "../../format.ts";
import { oneLine, print, printTable } from "../output.ts";

function stateOf({ isDeleted, heldBy }: Pick<SpaceView, "isDeleted" | "heldBy">): string {
  if (isDeleted) return "deleted";
  return heldBy === undefined ? "open" : `held by ${oneLine(heldBy, 30)}`;
}

export function printSpaces(spaces: SpaceSummary[]): void {
  printTable([
    ["SPACE", "MODE", "STATE", "MESSAGES", "ACTIVE", "TITLE"],
    ...spaces.map((space) => [
      space.spaceId,
      space.mode,
      stateOf(space),
      String(space.messageCount),
      formatAge(space.updatedAt),
      oneLine(space.title ?? space.opening ?? "", 50),
    ]),
  ]);
}

export function printSpace(space: SpaceView): void {
  const { commands, ...classes } = space.guardrails ?? {};
  const tasks = (list: SpaceView["working"]): string =>
    list.map(({ agent, runId }) => `${agent} (${runId})`).join(", ");
  const facts = [
    ["space", `${space.spaceId} in ${space.workspace}`],
    ["title", space.title],
    ["state", stateOf(space)],
    ["mode", space.mode],
    ["checker", space.checker],
    [
      "rules",
      Object.entries({ ...classes, ...commands })
        .map((rule) => rule.join("="))
        .join(", "),
    ],
    ["folder", space.workdir],
    ["members", space.members.map(({ name, kind }) => `${name} (${kind})`).join(", ")],
    ["messages", String(space.messageCount)],
    ["working", tasks(space.working)],
    ["waiting", tasks(space.waiting)],
    ...space.todo.map(({ text, done }, index) => [`to do ${index + 1}`, `[${done ? "x" : " "}] ${text}`]),
  ];
  printTable(facts.filter((row): row is string[] => Boolean(row[1])));
}

export function printMessage({ number, author, at, text }: NumberedMessage): void {
  print(`#${number} ${oneLine(author.name, 64)} (${author.kind}), ${formatAge(at)}\n${text}\n`);
}

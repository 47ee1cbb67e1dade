import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { checkOnHarness } from "../../../../machines/adapters/support.ts";
import { type Command, editTodo, renderTodo } from "../../../../machines/space/commands.ts";
import { enter, type SpaceCreated, switchMode } from "../../../../machines/space/post.ts";
import { inTurn, spaceEntity } from "../../../../machines/space/space.ts";
import { allWork, currentChain, type Space } from "../../../../machines/space/state.ts";
import type { NewSpaceEvent } from "../../../../schemas/events/space.ts";

/** Carries out a command that is neither stored as a message nor sent to an agent. Returns what to tell the person. */
export async function runSpaceCommand(
  { entities, journal }: Platform,
  command: Command,
  { workspace, spaceId }: { workspace: string; spaceId: string },
  created: SpaceCreated | undefined,
): Promise<string> {
  const origin = { workspace, correlationId: spaceId };
  const change = (space: Space): NewSpaceEvent[] => {
    if (command.kind === "plan") return switchMode(space, "plan");
    return command.kind === "todo" && command.text
      ? [{ type: "todo.changed", data: { items: editTodo(space.todo, command.text) } }]
      : [];
  };
  const space = await entities.update(spaceEntity, spaceId, origin, (now) =>
    inTurn(now, (first) => enter(first, spaceId, workspace, created), change),
  );
  if (command.kind === "todo") return renderTodo(space.todo) || "The to-do list is empty.";
  if (command.kind !== "compact") return "The space is in plan mode.";

  for (const { order } of allWork(space)) checkOnHarness(order.terms.settings, "/compact");
  const runIds = allWork(space).map(currentChain);
  for (const id of runIds) {
    await journal.send({ kind: "run", id }, origin, [
      { type: "run.compact_requested", data: { commandId: newId("cmd") } },
    ]);
  }
  return runIds.length > 0
    ? `At the next turn, older turns are summarised in ${runIds.join(", ")}.`
    : "No run is at work here, and the next one starts with a fresh context.";
}

import { z } from "zod";
import { renderTodo } from "../../../machines/space/commands.ts";
import { spaceEntity } from "../../../machines/space/space.ts";
import { TodoList } from "../../../schemas/events/space.ts";
import { defineOwnTool } from "./own-tool.ts";

export const todo = defineOwnTool({
  name: "todo",
  group: "planning",
  description: "Replace the space's to-do list, which people see and later runs get. Without items, read it.",
  input: z.strictObject({ items: TodoList.optional() }),
  readOnly: false,
  isOffered: ({ depth }) => depth === 0,
  async run({ items }, { hold: { bench, request, origin } }) {
    const space = await bench.platform.entities.update(spaceEntity, request.spaceId, origin, () =>
      items ? [{ type: "todo.changed", data: { items } }] : [],
    );
    return renderTodo(space.todo) || "The list is empty.";
  },
});

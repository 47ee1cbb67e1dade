import { z } from "zod";
import { newId } from "../../../infra/new-id.ts";
import { callOn } from "../../../machines/space/dispatch.ts";
import { asksByMention } from "../../../machines/space/mentions.ts";
import { inTurn, spaceEntity } from "../../../machines/space/space.ts";
import { defineOwnTool } from "./own-tool.ts";

export const postMessage = defineOwnTool({
  name: "post_message",
  group: "messages",
  description:
    "Say something in the space while you go on working. @name wakes that agent. Your last reply is posted anyway.",
  input: z.strictObject({ text: z.string().min(1) }),
  readOnly: false,
  // A subagent that could wake others would have more reach than the task that it was given.
  isOffered: ({ depth }) => depth === 0,
  async run({ text }, { hold: { bench, request, origin } }) {
    const { spaceId, agent } = request;
    const message = { messageId: newId("msg"), spaceId, author: { kind: "agent", name: agent.name }, text } as const;
    const asks = asksByMention({ ...request, terms: request }, message);
    const { messageCount } = await bench.platform.entities.update(spaceEntity, spaceId, origin, (space) =>
      inTurn(
        space,
        () => [{ type: "MessageReceived", data: message }],
        (now) => callOn(now, spaceId, asks),
      ),
    );
    return `Posted. The space has ${messageCount} messages.${request.wake.goalId ? " Work on a goal wakes nobody." : ""}`;
  },
});

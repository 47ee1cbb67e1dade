import { newId } from "../../infra/new-id.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import type { StartRun } from "../../schemas/api/runs.ts";
import type { StreamItem } from "../../schemas/api/stream.ts";
import type { TestStint } from "./stint.ts";

export const layerOf = (system: string, label: string) =>
  new RegExp(`^<${label}>\\n([^]*?)\\n</${label}>$`, "m").exec(system)?.[1] ?? "";

export const noticesIn = (items: StreamItem[]) =>
  items.flatMap((item) => (item.type === "debug" && item.event === "run.started" ? item.message : []));

/** A space that works in a folder of its own, as the fields that send a message to it. */
export async function newSpace(stint: TestStint, workspace = newId("ws")) {
  const body = { workspace, folder: stint.newFolder(), inPlace: true };
  const { spaceId } = await stint.client.call("POST /v1/spaces", { body });
  return { ...body, spaceId } satisfies Partial<StartRun>;
}

/** Stores messages that wake nobody. */
export async function say(
  stint: TestStint,
  { workspace, spaceId }: { workspace: string; spaceId: string },
  texts: string[],
  perCommit = 7,
) {
  for (let at = 0; at < texts.length; at += perCommit) {
    const messages = texts.slice(at, at + perCommit).map((text) => ({
      type: "MessageReceived" as const,
      data: { messageId: newId("msg"), spaceId, author: { kind: "person" as const, name: "user" }, text },
    }));
    await stint.platform.entities.update(spaceEntity, spaceId, { workspace, correlationId: spaceId }, () => messages);
  }
}

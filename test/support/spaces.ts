import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { becomesTrueWithin } from "../../infra/async/pause.ts";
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

/** Waits until the read models have all the messages of a workspace's one space. */
export async function indexed(stint: TestStint, { workspace }: { workspace: string }, messageCount: number) {
  const list = () => stint.client.call("GET /v1/spaces", { query: { workspace } });
  if (!(await becomesTrueWithin(600_000, async () => (await list()).spaces[0]?.messageCount === messageCount)))
    throw new Error("The projector did not catch up.");
}

export function serving(answer: (request: Request) => Response | Promise<Response>) {
  const listener = getRequestListener(answer, { overrideGlobalObjects: false });
  return createServer((request, response) => void listener(request, response));
}

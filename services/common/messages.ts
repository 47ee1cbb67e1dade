import { finishesWithin } from "../../infra/async/pause.ts";
import { nameOf } from "../../infra/journal/address.ts";
import type { Platform } from "../../infra/platform.ts";
import type { NumberedMessage } from "../../schemas/api/spaces.ts";

/** Up to here, reading from the start costs less than asking where to start. */
const NEAR_THE_START = 200;
const BOOKMARK_MS = 1000;

/** Yields a space's messages after the numbered one, from its journal. With a signal it follows until that aborts. */
export async function* messagesAfter(
  platform: Platform,
  spaceId: string,
  after: number,
  following?: AbortSignal,
): AsyncGenerator<NumberedMessage> {
  const { journal } = platform;
  const space = { kind: "space", id: spaceId } as const;
  const start = await bookmark(platform, nameOf(space), after);
  let { number } = start;
  for await (const { events, restates } of following
    ? journal.follow(space, start.seq, following)
    : journal.read(space, start.seq)) {
    if (restates) [after, number] = [Math.max(after, number), 0];
    for (const { type, at, data } of events) {
      if (type === "MessageReceived" && ++number > after) yield { ...data, number, at };
    }
  }
}

/** Oldest first: the messages just after `after`, or else those just before `before`, or else the newest. */
export async function pageOfMessages(
  platform: Platform,
  { spaceId, messageCount }: { spaceId: string; messageCount: number },
  { before = Infinity, after, limit }: { before?: number; after?: number; limit: number },
): Promise<NumberedMessage[]> {
  const last = Math.min(messageCount, before - 1, (after ?? Infinity) + limit);
  const skipped = after ?? Math.max(0, last - limit);
  const page: NumberedMessage[] = [];
  if (last <= skipped) return page;
  for await (const message of messagesAfter(platform, spaceId, skipped)) {
    page.push(message);
    if (message.number >= last) break;
  }
  return page;
}

/** Postgres only knows a shortcut into the journal. When it lags or is down, reading starts earlier. */
async function bookmark(
  { database }: Platform,
  owner: string,
  after: number,
): Promise<{ number: number; seq: number }> {
  const start = { number: 0, seq: 0 };
  if (after <= NEAR_THE_START) return start;
  const asking = database
    .selectFrom("stint_passages")
    .select(["number", "seq"])
    .where("owner", "=", owner)
    .where("number", "<=", after)
    .where("seq", "is not", null)
    .orderBy("number", "desc")
    .limit(1)
    .$narrowType<{ seq: number }>()
    .executeTakeFirst()
    .catch(() => undefined);
  return ((await finishesWithin(BOOKMARK_MS, asking)) && (await asking)) || start;
}

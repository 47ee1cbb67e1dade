import type { Transaction } from "kysely";
import { nameOf } from "../../infra/journal/address.ts";
import { type Commit, isCommitOf } from "../../infra/journal/commit.ts";
import { forgetEmbeddings } from "../../infra/postgres/embeddings.ts";
import { addPassages, type NewPassage } from "../../infra/postgres/passages.ts";
import type { Projection } from "../../infra/postgres/projection.ts";
import type { Tables } from "../../infra/postgres/tables.ts";
import { PURGED } from "../../machines/purge/blank.ts";
import type { RecentMessage } from "../../machines/space/state.ts";
import { summaryAfter } from "../../machines/space/summary.ts";
import { cutMiddle } from "../../machines/text/cut.ts";
import type { SpaceSummary } from "../../schemas/api/spaces.ts";
import { commitsOf, entityIdsIn } from "./commits.ts";

/** What a search shows of a message. The whole of it stays in the journal. */
const EXCERPT_CHARS = 1500;

/** The list of spaces, and the index of their messages and of the workspaces' memories. */
export const spacesProjection: Projection = {
  wants: (kind, type) => kind === "memory" || type === "MessageReceived" || type.startsWith("space."),
  async apply(transaction, commits) {
    await applySpaces(transaction, commitsOf("space", commits));
    for (const commit of commits) if (isCommitOf("memory", commit)) await applyMemory(transaction, commit);
  },
};

async function applySpaces(transaction: Transaction<Tables>, commits: Commit<"space">[]): Promise<void> {
  if (commits.length === 0) return;
  const rows = await transaction
    .selectFrom("stint_spaces")
    .select(["space_id", "summary"])
    .where("space_id", "in", entityIdsIn(commits))
    .execute();
  const summaries = new Map(rows.map((row) => [row.space_id, JSON.parse(row.summary) as SpaceSummary]));
  let passages: NewPassage[] = [];
  for (const { entity, events, seq, restates } of commits) {
    if (restates) {
      passages = passages.filter(({ owner }) => owner !== nameOf(entity));
      await forgetMessages(transaction, nameOf(entity), events);
    }
    const lastMessage = events.findLast(({ type }) => type === "MessageReceived");
    for (const event of events) {
      const summary = summaryAfter(entity.id, summaries.get(entity.id), event);
      if (!summary) continue;
      summaries.set(entity.id, summary);
      if (event.type !== "MessageReceived") continue;
      const { messageId, author, text } = event.data;
      const number = summary.messageCount;
      const body = JSON.stringify({
        messageId,
        number,
        author,
        text: cutMiddle(text, EXCERPT_CHARS),
      } satisfies RecentMessage);
      passages.push({
        owner: nameOf(entity),
        number,
        id: messageId,
        seq: event === lastMessage ? seq : null,
        body,
        text,
      });
    }
  }
  await saveSummaries(transaction, [...summaries.values()]);
  await addPassages(transaction, passages);
}

/** The passages are about to be added anew. Embeddings cost money, so only those of purged messages go. */
async function forgetMessages(
  transaction: Transaction<Tables>,
  owner: string,
  history: Commit<"space">["events"],
): Promise<void> {
  const texts = history.flatMap(({ type, data }) => (type === "MessageReceived" ? data.text : []));
  const purged = texts.flatMap((text, index) => (text === PURGED ? index + 1 : []));
  await transaction.deleteFrom("stint_passages").where("owner", "=", owner).execute();
  await forgetEmbeddings(transaction, owner, purged);
}

async function saveSummaries(transaction: Transaction<Tables>, summaries: SpaceSummary[]): Promise<void> {
  if (summaries.length === 0) return;
  const rows = summaries.map((summary) => ({
    space_id: summary.spaceId,
    workspace: summary.workspace,
    updated_at: summary.updatedAt,
    is_deleted: summary.isDeleted,
    summary: JSON.stringify(summary),
  }));
  await transaction
    .insertInto("stint_spaces")
    .values(rows)
    .onConflict((conflict) =>
      conflict.column("space_id").doUpdateSet((row) => ({
        updated_at: row.ref("excluded.updated_at"),
        is_deleted: row.ref("excluded.is_deleted"),
        summary: row.ref("excluded.summary"),
      })),
    )
    .execute();
}

async function applyMemory(transaction: Transaction<Tables>, { entity, events }: Commit<"memory">): Promise<void> {
  const owner = nameOf(entity);
  for (const { type, data } of events) {
    const id = data.factId;
    if (type === "memory.saved") {
      const { number, text } = data;
      await addPassages(transaction, [{ owner, number, id, seq: null, body: JSON.stringify(data), text }]);
    } else {
      const forgotten = await transaction
        .deleteFrom("stint_passages")
        .where((where) => where.and({ owner, id }))
        .returning("number")
        .execute();
      const numbers = forgotten.map(({ number }) => number);
      await forgetEmbeddings(transaction, owner, numbers);
    }
  }
}

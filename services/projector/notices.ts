import { sql, type Transaction } from "kysely";
import type { Commit } from "../../infra/journal/commit.ts";
import type { Projection } from "../../infra/postgres/projection.ts";
import type { Tables } from "../../infra/postgres/tables.ts";
import { evolveDelivery } from "../../machines/notices/delivery.ts";
import { isTold, noticeOf } from "../../machines/notices/notice.ts";
import type { Delivery, Notice } from "../../schemas/events/delivery.ts";
import { commitsOf, entityIdsIn, foldInto, purgedRunsIn } from "./commits.ts";

/** Postgres takes 65,535 values in one statement. */
const ROWS_PER_INSERT = 5000;

/** Every notice, whether or not it is sent anywhere, and how its deliveries stand. */
export const noticesProjection: Projection = {
  wants: (kind, type) => kind === "delivery" || isTold({ type }),
  async apply(transaction, commits) {
    // A restated history tells of the same notices again.
    const notices = new Map(commits.flatMap(noticesIn).map((notice) => [notice.noticeId, notice]));
    const rows = [...notices.values()].map((notice) => {
      const { noticeId, workspace, type, at } = notice;
      return { notice_id: noticeId, workspace, type, at, notice: JSON.stringify(notice) };
    });
    for (let from = 0; from < rows.length; from += ROWS_PER_INSERT) {
      await transaction
        .insertInto("stint_notices")
        .values(rows.slice(from, from + ROWS_PER_INSERT))
        .onConflict((conflict) =>
          conflict.column("notice_id").doUpdateSet((row) => ({ notice: row.ref("excluded.notice") })),
        )
        .execute();
    }
    for (const { entity, origin } of purgedRunsIn(commits)) {
      await transaction
        .deleteFrom("stint_notices")
        .where((where) => where.and({ workspace: origin.workspace, type: "ApprovalRequested" }))
        .where(sql`strpos(notice, ${`"runId":"${entity.id}"`})`, ">", 0)
        .execute();
    }
    await foldDeliveries(transaction, commitsOf("delivery", commits));
  },
};

function noticesIn({ entity, origin: { workspace }, events }: Commit): Notice[] {
  return events.flatMap(
    (event) => (isTold(event) && noticeOf(event, { id: event.id, at: event.at, workspace, entity })) || [],
  );
}

async function foldDeliveries(transaction: Transaction<Tables>, commits: Commit<"delivery">[]): Promise<void> {
  if (commits.length === 0) return;
  const ids = entityIdsIn(commits);
  const taken = await transaction
    .deleteFrom("stint_deliveries")
    .where("delivery_id", "in", ids)
    .returningAll()
    .execute();
  const deliveries = new Map(taken.map((row) => [row.delivery_id, JSON.parse(row.delivery) as Delivery]));
  foldInto(deliveries, commits, evolveDelivery);
  const rows = [...deliveries].map(([id, delivery]) => ({
    delivery_id: id,
    notice_id: delivery.noticeId,
    status: delivery.status,
    delivery: JSON.stringify(delivery),
  }));
  if (rows.length > 0) await transaction.insertInto("stint_deliveries").values(rows).execute();
}

import type { Transaction } from "kysely";
import type { Commit } from "../../infra/journal/commit.ts";
import type { Projection } from "../../infra/postgres/projection.ts";
import type { Tables } from "../../infra/postgres/tables.ts";
import { evolveDelivery } from "../../machines/notices/delivery.ts";
import { isTold, noticeOf } from "../../machines/notices/notice.ts";
import type { Delivery, Notice } from "../../schemas/events/delivery.ts";
import { commitsOf, entityIdsIn, foldInto } from "./commits.ts";

/** Every notice, whether or not it is sent anywhere, and how its deliveries stand. */
export const noticesProjection: Projection = {
  wants: (kind, type) => kind === "delivery" || isTold({ type }),
  async apply(transaction, commits) {
    const rows = commits.flatMap(noticesIn).map((notice) => {
      const { noticeId, workspace, type, at } = notice;
      return { notice_id: noticeId, workspace, type, at, notice: JSON.stringify(notice) };
    });
    if (rows.length > 0) await transaction.insertInto("stint_notices").values(rows).execute();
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

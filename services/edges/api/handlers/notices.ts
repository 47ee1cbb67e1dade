import { type SelectQueryBuilder, sql } from "kysely";
import { ownSigningSecret } from "../../../../infra/http/webhooks.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { newestFirst } from "../../../../infra/postgres/paging.ts";
import type { Tables } from "../../../../infra/postgres/tables.ts";
import { deliveryEntity, deliveryId, requestAgain } from "../../../../machines/notices/delivery.ts";
import { findWebhook, refOf } from "../../../../machines/notices/sinks.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { ListedNotice, noticeRoutes } from "../../../../schemas/api/notices.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { Delivery, Notice } from "../../../../schemas/events/delivery.ts";
import { queryReadModels } from "../queries/read-models.ts";
import type { Handlers } from "./handler.ts";

type Notices = SelectQueryBuilder<Tables, "stint_notices", object>;

export const noticeHandlers: Handlers<keyof typeof noticeRoutes> = {
  async "GET /v1/workspaces/{workspace}/notices"({ params: { workspace }, query }, { platform }) {
    const { type, undelivered, limit, before } = query;
    const notices = await readNotices(platform, (all) =>
      all
        .where((where) => where.and({ workspace, type }))
        .$if(undelivered, (some) =>
          some.where(sql<boolean>`notice_id in (select notice_id from stint_deliveries where status <> 'delivered')`),
        )
        .$call(newestFirst("stint_notices", ["at", "notice_id"], { limit, before })),
    );
    return { notices };
  },

  "GET /v1/notices/{noticeId}": ({ params }, { platform }) => findNotice(platform, params.noticeId),

  async "POST /v1/notices/{noticeId}/retry"({ params: { noticeId } }, { platform }) {
    const { workspace, runId, deliveries } = await findNotice(platform, noticeId);
    const failed = deliveries.filter(({ error }) => error !== undefined);
    const origin = { workspace, correlationId: runId ?? noticeId };
    for (const delivery of failed)
      await platform.entities.update(deliveryEntity, deliveryId(delivery), origin, requestAgain);
    return { sinks: failed.map(({ sink }) => sink) };
  },

  async "POST /v1/workspaces/{workspace}/webhook-secret"({ params: { workspace }, body }, { platform }) {
    const sink = findWebhook((await platform.entities.load(workspaceEntity, workspace)).settings, body.url);
    if (sink.secret) {
      const message = `This webhook is signed with your own secret ${sink.secret}, and stored secrets are never shown.`;
      throw new StintError("conflict", "secret_not_generated", message);
    }
    const secret = await ownSigningSecret(platform.credentials.secrets, workspace, refOf(workspace, sink).sinkId);
    return { url: sink.webhook, secret };
  },
};

async function findNotice(platform: Platform, noticeId: string): Promise<ListedNotice> {
  const [notice] = await readNotices(platform, (all) => all.where("notice_id", "=", noticeId));
  if (notice) return notice;
  throw new StintError(
    "notFound",
    "notice_not_found",
    `There is no notice ${noticeId}. List them with stint notice ls.`,
  );
}

async function readNotices(platform: Platform, choose: (all: Notices) => Notices): Promise<ListedNotice[]> {
  const deliveries = sql<string[]>`array(
    select delivery from stint_deliveries where notice_id = stint_notices.notice_id order by delivery_id)`;
  const rows = await queryReadModels(platform, (db) =>
    choose(db.selectFrom("stint_notices"))
      .select(["notice", deliveries.as("deliveries")])
      .execute(),
  );
  return rows.map((row) => ({
    ...(JSON.parse(row.notice) as Notice),
    deliveries: row.deliveries.map((delivery) => JSON.parse(delivery) as Delivery),
  }));
}

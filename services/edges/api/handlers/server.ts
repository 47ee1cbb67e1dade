import { requestDown } from "../../../../infra/nats/down.ts";
import { recreateTables } from "../../../../infra/postgres/migrations.ts";
import { version } from "../../../../infra/version.ts";
import type { serverRoutes } from "../../../../schemas/api/server.ts";
import { runChecks } from "../queries/checks.ts";
import { rebuildProgress, whenReachable } from "../queries/read-models.ts";
import type { Handlers } from "./handler.ts";

export const serverHandlers: Handlers<keyof typeof serverRoutes> = {
  "GET /v1/server": async () => ({ version, pid: process.pid }),

  async "POST /v1/server/down"(_input, { platform }) {
    requestDown(platform.store.connection, platform.home);
    return {};
  },

  "GET /v1/server/checks": async (_input, { platform }) => ({ checks: await runChecks(platform) }),

  "POST /v1/server/outside-access": (_input, { platform }) => platform.outsideAccess(),

  "POST /v1/server/parked/retry": async (_input, { platform }) => ({ events: await platform.parking.requestRetry() }),

  "POST /v1/server/rebuild": (_input, { platform }) =>
    whenReachable(platform, async () => {
      await recreateTables(platform.database);
      return rebuildProgress(platform);
    }),

  "GET /v1/server/projection": (_input, { platform }) => whenReachable(platform, () => rebuildProgress(platform)),
};

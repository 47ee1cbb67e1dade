import type { codeHostRoutes } from "../../../../schemas/api/code-hosts.ts";
import { CodeHostSummary } from "../../../../schemas/code-host.ts";
import type { Handlers } from "./handler.ts";

export const codeHostHandlers: Handlers<keyof typeof codeHostRoutes> = {
  "GET /v1/code-hosts": async (_input, { platform }) => ({
    codeHosts: (await platform.credentials.codeHosts.list()).map((each) => CodeHostSummary.parse(each)),
  }),

  "PUT /v1/code-hosts": async ({ body }, { platform }) =>
    CodeHostSummary.parse(await platform.credentials.codeHosts.put(body)),

  "DELETE /v1/code-hosts/{kind}": async ({ params, query }, { platform }) =>
    CodeHostSummary.parse(await platform.credentials.codeHosts.delete(params.kind, query.url)),
};

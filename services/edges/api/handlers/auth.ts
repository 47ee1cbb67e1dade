import type { authRoutes } from "../../../../schemas/api/auth.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { Handlers } from "./handler.ts";

export const authHandlers: Handlers<keyof typeof authRoutes> = {
  "GET /v1/credentials": async (_input, { platform }) => ({ credentials: await platform.credentials.host.list() }),

  async "PUT /v1/credentials/{provider}"({ params, body }, { platform }) {
    await platform.credentials.host.put(params.provider, body);
    return params;
  },

  async "DELETE /v1/credentials/{provider}"({ params }, { platform }) {
    if (await platform.credentials.host.delete(params.provider)) return params;
    const message = `No credential is stored for ${params.provider}. List them with stint auth ls.`;
    throw new StintError("notFound", "credential_not_found", message);
  },

  "GET /v1/workspaces/{workspace}/secrets": async ({ params }, { platform }) => ({
    secrets: await platform.credentials.secrets.list(params.workspace),
  }),

  async "PUT /v1/workspaces/{workspace}/secrets/{name}"({ params, body }, { platform }) {
    await platform.credentials.secrets.put(params.workspace, params.name, body.value);
    return params;
  },

  async "DELETE /v1/workspaces/{workspace}/secrets/{name}"({ params }, { platform }) {
    if (await platform.credentials.secrets.delete(params.workspace, params.name)) return params;
    const message = `The workspace ${params.workspace} has no secret ${params.name}. List them with stint auth ls.`;
    throw new StintError("notFound", "secret_not_found", message);
  },
};

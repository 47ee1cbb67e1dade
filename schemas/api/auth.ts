import { z } from "zod";
import { HostCredential, HostCredentialSummary, Provider, SecretName, SecretValue } from "../credentials.ts";
import { Name } from "../names.ts";
import type { Route } from "./route.ts";

const provider = z.object({ provider: Provider });
const secret = z.object({ workspace: Name, name: SecretName });

/** No route gives a secret back. */
export const authRoutes = {
  "GET /v1/credentials": {
    summary: "List the model credentials in the server's store.",
    response: z.object({ credentials: z.array(HostCredentialSummary) }),
  },
  "PUT /v1/credentials/{provider}": {
    summary: "Store a provider's key or OAuth tokens, encrypted.",
    params: provider,
    body: HostCredential,
    response: provider,
  },
  "DELETE /v1/credentials/{provider}": {
    summary: "Remove a provider's stored credential.",
    params: provider,
    response: provider,
  },
  "GET /v1/workspaces/{workspace}/secrets": {
    summary: "List the names of a workspace's secrets.",
    params: secret.pick({ workspace: true }),
    response: z.object({ secrets: z.array(SecretName) }),
  },
  "PUT /v1/workspaces/{workspace}/secrets/{name}": {
    summary: "Store a secret, encrypted. An agent gets it once its applied settings name it.",
    params: secret,
    body: z.strictObject({ value: SecretValue }),
    response: secret,
  },
  "DELETE /v1/workspaces/{workspace}/secrets/{name}": { summary: "Remove a secret.", params: secret, response: secret },
} satisfies Record<string, Route>;

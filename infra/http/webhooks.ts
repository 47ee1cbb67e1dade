import { randomBytes } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { StintError } from "../../schemas/errors.ts";
import type { WorkspaceSecrets } from "../credentials/workspace-secrets.ts";

const SECRET = /^(?:whsec_)?([A-Za-z0-9+/]{32,}={0,2})$/;

/** The secret that Stint made for a sink. It makes one when first asked. */
export function ownSigningSecret(secrets: WorkspaceSecrets, workspace: string, sinkId: string): Promise<string> {
  return secrets.getOrMake(workspace, `STINT_${sinkId}`, () => `whsec_${randomBytes(32).toString("base64")}`);
}

/** The headers of Standard Webhooks. A receiver knows a repeat by `id`. */
export function signatureHeaders(secret: string, id: string, body: string): Record<string, string> {
  const key = SECRET.exec(secret)?.[1];
  if (!key) {
    const message =
      "The signing secret is not 24 or more bytes in base64. Store the output of `openssl rand -base64 32`.";
    throw new StintError("invalid", "signing_secret_invalid", message);
  }
  const now = new Date();
  return {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(Buffer.from(key, "base64"), { format: "raw" }).sign(id, now, body),
  };
}

import { createHmac, randomBytes } from "node:crypto";
import { StintError } from "../schemas/errors.ts";
import type { WorkspaceSecrets } from "./credentials/workspace-secrets.ts";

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
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", Buffer.from(key, "base64"))
    .update(`${id}.${timestamp}.${body}`)
    .digest("base64");
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
}

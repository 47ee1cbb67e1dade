import { z } from "zod";
import { type OAuthCredential, Token } from "../../schemas/credentials.ts";
import { StintError } from "../../schemas/errors.ts";
import { describeNetworkError, parseJson, readText, send } from "../http/client.ts";

export const REFRESH_TIMEOUT_MS = 15_000;

/** For a server that does not say how long its token lasts. */
const ASSUMED_LIFETIME_SECONDS = 900;

export const Grant = z.object({
  access_token: Token,
  refresh_token: Token.optional().catch(undefined),
  expires_in: z.coerce.number().positive().max(1e9).catch(ASSUMED_LIFETIME_SECONDS),
});

/** Only the standard's own codes are shown, since a description may repeat the token. */
const Refusal = z.object({ error: z.string().regex(/^(invalid|unauthorized|unsupported)_[a-z_]{1,20}$/) });

/** The refresh grant of RFC 6749, section 6. */
export async function requestTokens({
  tokenUrl,
  clientId,
  refreshToken,
}: OAuthCredential): Promise<z.infer<typeof Grant>> {
  const unavailable = (cause: string): StintError =>
    new StintError("unavailable", "oauth_unavailable", `Cannot refresh the OAuth token at ${tokenUrl}: ${cause}.`);

  const { status, answer } = await send(tokenUrl, {
    headers: { "content-type": "application/x-www-form-urlencoded", accept: "application/json" },
    body: String(
      new URLSearchParams({ grant_type: "refresh_token", refresh_token: refreshToken, client_id: clientId }),
    ),
    signal: AbortSignal.timeout(REFRESH_TIMEOUT_MS),
  })
    .then(async ({ statusCode, body }) => ({ status: statusCode, answer: parseJson(await readText(body)) }))
    .catch((error: unknown) => {
      throw unavailable(describeNetworkError(error));
    });

  const grant = Grant.safeParse(answer).data;
  if (status === 200 && grant) return grant;
  if (status === 408 || status === 429 || status >= 500) throw unavailable(`HTTP ${status}`);
  const cause = Refusal.safeParse(answer).data?.error ?? `HTTP ${status}`;
  const message = `${tokenUrl} did not renew the OAuth token (${cause}). Store new tokens with \`stint auth\`.`;
  throw new StintError("forbidden", "oauth_refused", message);
}

import { z } from "zod";
import { Timestamp } from "./names.ts";

export const Provider = z.enum(["anthropic", "openai"]);
export type Provider = z.infer<typeof Provider>;

const MAX_CHARS = 16_384;

export const Token = z
  .string()
  .trim()
  .max(MAX_CHARS)
  .regex(/^[!-~]+$/, "Give the key alone, with no spaces, line breaks or characters outside ASCII");

/** URLs appear in messages, so they must hold nothing secret. */
const HttpUrl = z
  .url({ protocol: /^https?$/, error: "Give a URL that starts with http:// or https://" })
  .max(MAX_CHARS);

export const BaseUrl = HttpUrl.regex(/^\w+:\/\/[^/@?#]+(\/[^?#]*)?$/, "Give a URL with no user, password, ? or #");

/** A key and the endpoint that it is for. It is checked on use, so that one provider's typo does not stop another. */
export const ProviderAccess = z.strictObject({
  apiKey: z.string().max(MAX_CHARS).optional(),
  baseUrl: z.string().max(MAX_CHARS).optional(),
});
export type ProviderAccess = z.infer<typeof ProviderAccess>;

export const CallerCredentials = z.partialRecord(Provider, ProviderAccess);
export type CallerCredentials = z.infer<typeof CallerCredentials>;

export const OAuthCredential = z.strictObject({
  type: z.literal("oauth"),
  accessToken: Token,
  refreshToken: Token,
  expiresAt: Timestamp.refine((at) => !Number.isNaN(Date.parse(at)), "Give a time such as 2030-01-31T12:00:00Z"),
  tokenUrl: BaseUrl,
  clientId: z.string().min(1).max(MAX_CHARS),
  baseUrl: BaseUrl.optional(),
});
export type OAuthCredential = z.infer<typeof OAuthCredential>;

/** What `stint auth` keeps for one provider. */
export const HostCredential = z.discriminatedUnion("type", [
  z
    .strictObject({ type: z.literal("apiKey"), apiKey: Token.optional(), baseUrl: BaseUrl.optional() })
    .refine(({ apiKey, baseUrl }) => apiKey ?? baseUrl, "Give a key, a base URL or both"),
  OAuthCredential,
]);
export type HostCredential = z.infer<typeof HostCredential>;

/** All that may be shown of a stored credential. */
export const HostCredentialSummary = z.object({
  provider: Provider,
  type: z.enum(["apiKey", "oauth"]),
  baseUrl: z.string().optional(),
  expiresAt: Timestamp.optional(),
});
export type HostCredentialSummary = z.infer<typeof HostCredentialSummary>;

export const SecretName = z
  .string()
  .max(128)
  .regex(/^[A-Za-z_]\w*$/, "Name a secret like an environment variable, such as NPM_TOKEN");

export const SecretValue = z.string().min(1).max(65_536);

/** In order of precedence. */
export const CredentialSource = z.enum(["adapter", "caller", "store", "server"]);
export type CredentialSource = z.infer<typeof CredentialSource>;

/** How one run reaches its model. It holds the secret in a closure, so logging it shows none. */
export interface ModelCredential {
  source: CredentialSource;
  type: "apiKey" | "oauth";
  /** Undefined for the provider's own endpoint. */
  baseUrl: string | undefined;
  /** Ask before every request, since an OAuth token changes. Undefined for an endpoint that needs no key. */
  secret(): Promise<string | undefined>;
}

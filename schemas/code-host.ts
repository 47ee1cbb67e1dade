import { z } from "zod";
import { BaseUrl, Token } from "./credentials.ts";

const SecureUrl = BaseUrl.regex(
  /^(https:|http:\/\/(127(\.\d+){3}|localhost|\[::1\])(:\d+)?(\/|$))/,
  "Give a URL that starts with https://, since tokens are sent to it",
);

const address = {
  url: SecureUrl.default("https://github.com").describe("What the host's repository URLs start with."),
  apiUrl: SecureUrl.optional().describe(
    "Its REST API. By default api. before github.com or NAME.ghe.com, else /api/v3 under the URL.",
  ),
};

export const CodeHostKind = z.enum(["app", "token"]);
export type CodeHostKind = z.infer<typeof CodeHostKind>;

/** A GitHub App, or the personal token of the server's owner. */
export const CodeHostCredential = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("app"),
    ...address,
    appId: z.string().regex(/^[\w.]{1,100}$/, "Give the app's id or its client id"),
    privateKey: z.string().max(16_384),
  }),
  z.strictObject({ kind: z.literal("token"), ...address, token: Token }),
]);
export type CodeHostCredential = z.infer<typeof CodeHostCredential>;

/** All that may be shown of one. */
export const CodeHostSummary = z.object({
  kind: CodeHostKind,
  url: z.string(),
  apiUrl: z.string(),
  appId: z.string().optional(),
});
export type CodeHostSummary = z.infer<typeof CodeHostSummary>;

export const HostedRepository = z.object({
  host: z.string().describe("The code host's URL."),
  owner: z.string(),
  name: z.string(),
  remote: z.string().describe("Its URL as the copy has it."),
});
export type HostedRepository = z.infer<typeof HostedRepository>;

export const RefUpdate = z.object({
  ref: z.string(),
  from: z.string().describe("All zeros for a new ref."),
  to: z.string().describe("All zeros for a deletion."),
});
export type RefUpdate = z.infer<typeof RefUpdate>;

export const Push = z.object({ repository: z.string().describe("Its URL."), updates: z.array(RefUpdate) });
export type Push = z.infer<typeof Push>;

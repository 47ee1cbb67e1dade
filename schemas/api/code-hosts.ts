import { z } from "zod";
import { CodeHostCredential, CodeHostKind, CodeHostSummary } from "../code-host.ts";
import { BaseUrl } from "../credentials.ts";
import type { Route } from "./route.ts";

/** No route gives a key or a token back. */
export const codeHostRoutes = {
  "GET /v1/code-hosts": {
    summary: "List the GitHub Apps and fallback tokens in the server's store.",
    response: z.object({ codeHosts: z.array(CodeHostSummary) }),
  },
  "PUT /v1/code-hosts": {
    summary: "Store a code host's GitHub App or fallback token, encrypted.",
    body: CodeHostCredential,
    response: CodeHostSummary,
  },
  "DELETE /v1/code-hosts/{kind}": {
    summary: "Remove a code host's GitHub App or fallback token.",
    params: z.object({ kind: CodeHostKind }),
    query: z.object({ url: BaseUrl.optional().describe("Needed when several hosts have one.") }),
    response: CodeHostSummary,
  },
} satisfies Record<string, Route>;

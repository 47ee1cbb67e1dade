import { z } from "zod";
import { Holder, Role, TokenFacts, UserName } from "../access.ts";
import { Id, Name } from "../names.ts";
import type { Route } from "./route.ts";
import { StartRun } from "./runs.ts";

const params = z.object({ workspace: Name });
const Issued = TokenFacts.extend({ token: z.string().describe("Shown this once.") });

export const tokenRoutes = {
  "GET /v1/me": {
    summary: "Say whose token this is, and which workspaces it reaches.",
    response: Holder.extend({ workspaces: z.array(Name) }),
  },
  "POST /v1/sign-ins": {
    summary:
      "Make a token for the console, with the caller's rights, for a day. Work that it asks for uses these credentials.",
    body: StartRun.pick({ author: true, credentials: true, git: true }),
    response: Issued,
  },
  "GET /v1/workspaces/{workspace}/tokens": {
    summary: "List a workspace's tokens.",
    params,
    response: z.object({ tokens: z.array(TokenFacts) }),
  },
  "POST /v1/workspaces/{workspace}/tokens": {
    summary: "Give a user a token with a role in this workspace.",
    params,
    body: z.strictObject({ user: UserName, role: Role, days: z.number().positive().max(3650).optional() }),
    response: Issued,
  },
  "DELETE /v1/workspaces/{workspace}/tokens/{tokenId}": {
    summary: "Revoke a token, and the sign-ins that were made with it.",
    params: params.extend({ tokenId: Id }),
    response: TokenFacts,
  },
} satisfies Record<string, Route>;

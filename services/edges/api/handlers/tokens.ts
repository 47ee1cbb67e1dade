import { sql } from "kysely";
import type { Platform } from "../../../../infra/platform.ts";
import { Holder, UserName } from "../../../../schemas/access.ts";
import type { tokenRoutes } from "../../../../schemas/api/tokens.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { queryReadModels } from "../queries/read-models.ts";
import type { Handlers } from "./handler.ts";

const SIGN_IN_DAYS = 1;

const inDays = (days: number): string => new Date(Date.now() + days * 86_400_000).toISOString();

export const tokenHandlers: Handlers<keyof typeof tokenRoutes> = {
  "GET /v1/me": async (_input, { platform, caller }) => ({
    ...Holder.parse(caller),
    workspaces: caller.workspace ? [caller.workspace] : await allWorkspaces(platform),
  }),

  async "POST /v1/sign-ins"(
    { body: { author, ...lent } },
    { platform, caller: { tokenId, workspace, role, signedInWith } },
  ) {
    if (signedInWith) throw new StintError("forbidden", "not_allowed", "A sign-in cannot renew itself. Run stint ui.");
    const { tokens } = platform.credentials;
    // Listing deletes the sign-ins that have run out.
    await tokens.list();
    const user = UserName.safeParse(author).data;
    return tokens.issue({ user, workspace, role, lent, signedInWith: tokenId, expiresAt: inDays(SIGN_IN_DAYS) });
  },

  "GET /v1/workspaces/{workspace}/tokens": async ({ params }, { platform }) => ({
    tokens: (await platform.credentials.tokens.list()).filter(({ workspace }) => workspace === params.workspace),
  }),

  "POST /v1/workspaces/{workspace}/tokens": ({ params, body: { days, ...grant } }, { platform }) =>
    platform.credentials.tokens.issue({
      ...params,
      ...grant,
      expiresAt: days === undefined ? undefined : inDays(days),
    }),

  async "DELETE /v1/workspaces/{workspace}/tokens/{tokenId}"({ params: { workspace, tokenId } }, { platform }) {
    const { tokens } = platform.credentials;
    const token = (await tokens.list()).find((each) => each.tokenId === tokenId && each.workspace === workspace);
    if (!token)
      throw new StintError("notFound", "token_not_found", `${workspace} has no token ${tokenId}. See stint token ls.`);
    await tokens.revoke(tokenId);
    return token;
  },
};

/** Those with settings, and those that only ever had runs. */
async function allWorkspaces(platform: Platform): Promise<string[]> {
  // One step of the index for each workspace, where DISTINCT would read every run.
  const distinct = sql<{ workspace: string }>`
    with recursive found as (
      select min(workspace) as workspace from stint_runs
      union all
      select (select min(workspace) from stint_runs where workspace > found.workspace) from found where workspace is not null
    ) select workspace from found where workspace is not null`;
  const [configured, { rows }] = await Promise.all([
    platform.journal.idsOf("workspace"),
    queryReadModels(platform, (db) => distinct.execute(db)),
  ]);
  return [...new Set([...configured, ...rows.map(({ workspace }) => workspace)])].sort();
}

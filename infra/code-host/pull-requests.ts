import { z } from "zod";
import type { HostedRepository } from "../../schemas/code-host.ts";
import type { Broker } from "./broker.ts";
import type { Key } from "./keyring.ts";

const PullRequest = z.object({ number: z.int(), html_url: z.string() });
const Repository = z.object({ default_branch: z.string() });

export interface PullRequestWish {
  head: string;
  base?: string;
  title: string;
  body?: string;
  draft?: boolean;
}

/** One that is open for the same branches is given instead, so a call whose outcome was lost can be made again. */
export async function openPullRequest(
  broker: Broker,
  key: Key,
  { owner, name: repo }: HostedRepository,
  wish: PullRequestWish,
): Promise<z.infer<typeof PullRequest> & { isNew: boolean }> {
  const call = (route: string, parameters?: object): Promise<unknown> =>
    broker.call(key, { route, parameters: { ...parameters, owner, repo }, repeatable: route.startsWith("GET") });
  const base = wish.base ?? Repository.parse(await call("GET /repos/{owner}/{repo}")).default_branch;
  const same = { head: `${owner}:${wish.head}`, base, state: "open" };
  const [open] = z.array(PullRequest).parse(await call("GET /repos/{owner}/{repo}/pulls", same));
  if (open) return { ...open, isNew: false };
  return { ...PullRequest.parse(await call("POST /repos/{owner}/{repo}/pulls", { ...wish, base })), isNew: true };
}

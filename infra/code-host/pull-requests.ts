import { z } from "zod";
import type { HostedRepository } from "../../schemas/code-host.ts";
import type { Broker } from "./broker.ts";
import { statusOf } from "./error.ts";
import type { Key } from "./keyring.ts";

const PullRequest = z.object({ number: z.int(), html_url: z.string(), head: z.object({ ref: z.string() }) });
type PullRequest = z.infer<typeof PullRequest>;
const Repository = z.object({ name: z.string(), owner: z.object({ login: z.string() }), default_branch: z.string() });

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
  repository: HostedRepository,
  wish: PullRequestWish,
): Promise<PullRequest & { isNew: boolean }> {
  const call = async (route: string, parameters: Record<string, unknown>): Promise<unknown> =>
    (await broker.call(key, { route, parameters, repeatable: route.startsWith("GET") })).data;
  // The repository may have moved, and the filter by branch takes its present owner.
  const now = Repository.parse(
    await call("GET /repos/{owner}/{repo}", { owner: repository.owner, repo: repository.name }),
  );
  const target = { owner: now.owner.login, repo: now.name, base: wish.base ?? now.default_branch };

  async function findOpen(): Promise<PullRequest | undefined> {
    const filter = { ...target, head: `${target.owner}:${wish.head}`, state: "open" };
    // GitHub ignores a filter that it cannot read.
    const listed = z.array(PullRequest).parse(await call("GET /repos/{owner}/{repo}/pulls", filter));
    return listed.find(({ head }) => head.ref === wish.head);
  }

  const open = await findOpen();
  if (open) return { ...open, isNew: false };
  try {
    return {
      ...PullRequest.parse(await call("POST /repos/{owner}/{repo}/pulls", { ...wish, ...target })),
      isNew: true,
    };
  } catch (error) {
    // Somebody was quicker, or GitHub gave up on the request after it had had its effect.
    const status = statusOf(error) ?? 500;
    const made = status === 422 || status >= 500 ? await findOpen().catch(() => undefined) : undefined;
    if (made) return { ...made, isNew: status !== 422 };
    throw error;
  }
}

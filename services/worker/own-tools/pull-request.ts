import { z } from "zod";
import { openPullRequest } from "../../../infra/code-host/pull-requests.ts";
import { fullNameOf } from "../../../infra/code-host/repositories.ts";
import { PULL_REQUEST_TOOL } from "../../../machines/guardrails/parts.ts";
import { setupIn } from "../../../machines/run/context.ts";
import { defineOwnTool } from "./own-tool.ts";

const Branch = z.string().regex(/^[^\s:\p{C}]{1,255}$/u, "Give the name of a branch");

export const pullRequest = defineOwnTool({
  name: PULL_REQUEST_TOOL,
  group: "write",
  description: "Open a pull request from a branch that you have pushed with git push.",
  input: z.strictObject({
    repository: z.string().optional().describe("As owner/name. Needed when there are several."),
    head: z.string().max(255).pipe(Branch).describe("The branch with your commits."),
    base: z.string().max(255).pipe(Branch).optional().describe("By default the repository's default branch."),
    title: z.string().min(1).max(256),
    body: z.string().max(65_536).optional(),
    draft: z.boolean().optional(),
  }),
  readOnly: false,
  isOffered: (_request, { hosted }) => hosted !== undefined,
  async run({ repository: named, ...wish }, { hold }) {
    const { hosted = [] } = setupIn(hold.context);
    const [repository, ...others] = hosted.filter(
      (each) => !named || fullNameOf(each).toLowerCase() === named.toLowerCase(),
    );
    const access = await hold.codeHost;
    if (!repository || !access || (!named && others.length > 0))
      throw new Error(`Not opened: set repository to one of ${hosted.map(fullNameOf).join(", ")}.`);
    const { keyring } = access;
    const { number, html_url, isNew } = await keyring.retrying(async (using) => {
      const key = using(await keyring.requireKey(repository, "pullRequest"));
      return openPullRequest(hold.bench.platform.broker, key, repository, wish);
    });
    return isNew
      ? `Opened pull request ${number}: ${html_url}`
      : `Pull request ${number} is open for this branch already: ${html_url}`;
  },
});

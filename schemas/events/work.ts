import { z } from "zod";
import { Mode } from "../mode.ts";
import { Id, Name } from "../names.ts";
import { Place, RetryLineage, Wake } from "../run.ts";
import { AgentLayer } from "../settings/agent.ts";
import { GitIdentity } from "../worktree.ts";
import { PublicText } from "./public-text.ts";

export const GitWish = z.strictObject({
  person: GitIdentity.optional().describe("Who asked. Commits name them as co-author."),
  identity: GitIdentity.optional().describe("Replaces the agent's own as author and committer."),
  byHostOwner: z
    .boolean()
    .optional()
    .describe("True when the server's owner asked. The API sets it from the token, whatever a request says."),
});

/** Work for an agent, before its settings are resolved. */
export const Ask = z.object({
  runId: Id.describe("Derive it from the cause, so that asking twice starts one run."),
  agent: Name.optional().describe("By default the workspace's only agent, or the default one."),
  task: z.string(),
  shell: z.boolean().optional().describe("True when the task is a command, to be run with no agent or model."),
  wake: Wake,
  askedBy: z.string(),
  byAgent: z.boolean().optional().describe("Counts against the limit on agents calling on each other."),
  steers: z.boolean().describe("True when a busy agent takes it as steering. Otherwise it waits for a run of its own."),
  automatic: z.boolean().describe("True for work that starts by itself, which a paused agent does not take up."),
  mode: Mode.optional().describe("By default the space's."),
  settings: AgentLayer.optional().describe("For this run only."),
  fallbackModel: z.string().optional().describe("For an agent that names no model."),
  credentialRef: z.string().optional().describe("A caller's key in the encrypted store."),
  git: GitWish.optional(),
  retry: RetryLineage.optional(),
});
export type Ask = z.infer<typeof Ask>;

export const WorkRequest = Ask.extend({
  spaceId: Id,
  place: Place.optional().describe(
    "Where a new space works. By default in its own copy of the workspace's repositories.",
  ),
  title: z.string().max(200).optional().describe("For a new space."),
});
export type WorkRequest = z.infer<typeof WorkRequest>;

/**
 * Any entity that takes this into its catalogue can have agents work for it. The dispatcher always makes the run,
 * with a copy of the key, so exactly one AgentRunCompleted with `settlesWork` follows, even when the work cannot start.
 */
export const workEvents = {
  "work.requested": {
    description: "Work for an agent was asked for.",
    data: WorkRequest,
    published: WorkRequest.extend({ task: PublicText }),
  },
};

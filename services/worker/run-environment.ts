import { join } from "node:path";
import { coAuthorEnv, installCoAuthorHooks } from "../../infra/git/co-author.ts";
import { identityEnv } from "../../infra/git/identity.ts";
import type { Platform } from "../../infra/platform.ts";
import type { Environment } from "../../infra/processes/environment.ts";
import type { RunRequest } from "../../schemas/run.ts";

const hookFolders = new Map<string, Promise<void>>();

export function hooksFolder({ home }: Platform): string {
  return join(home.root, "hooks");
}

export async function gitEnvironment(
  platform: Platform,
  { git }: RunRequest,
  root: string,
  given: Environment,
): Promise<Environment> {
  const identity = git && identityEnv(git.identity, given);
  if (!git?.coAuthor) return identity ?? {};
  const hooksDir = hooksFolder(platform);
  if (!hookFolders.has(hooksDir)) hookFolders.set(hooksDir, installCoAuthorHooks(hooksDir));
  await hookFolders.get(hooksDir);
  return { ...identity, ...(await coAuthorEnv({ person: git.coAuthor, root, hooksDir }, given)) };
}

export function wakeEnvironment({ runId, workspace, spaceId, agent, wake }: RunRequest): Environment {
  const variables = {
    STINT_RUN_ID: runId,
    STINT_WORKSPACE: workspace,
    STINT_SPACE_ID: spaceId,
    STINT_AGENT_ID: agent.id,
    STINT_WAKE_REASON: wake.reason,
    STINT_MESSAGE_ID: wake.messageId,
    STINT_TICKET_ID: wake.ticketId,
    STINT_PIPELINE_RUN_ID: wake.pipelineRunId,
    STINT_GOAL_ID: wake.goalId,
    STINT_FOLLOW_UP_ID: wake.followUpId,
    STINT_CHILD_RUN_ID: wake.childRunId,
  };
  return Object.fromEntries(
    Object.entries(variables).filter((entry): entry is [string, string] => entry[1] !== undefined),
  );
}

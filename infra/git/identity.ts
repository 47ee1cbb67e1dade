import type { Agent } from "../../schemas/run.ts";
import type { GitIdentity } from "../../schemas/worktree.ts";

export function agentIdentity(agent: Agent, domain = "agents.stint.local"): GitIdentity {
  return { name: `${agent.name} (agent)`, email: `${agent.id}@${domain}` };
}

/** Makes `identity` the author and committer, except where the caller's own variables say otherwise. */
export function identityEnv(
  identity: GitIdentity,
  callerEnv: Readonly<Record<string, string | undefined>> = {},
): Record<string, string> {
  const own = {
    GIT_AUTHOR_NAME: identity.name,
    GIT_AUTHOR_EMAIL: identity.email,
    GIT_COMMITTER_NAME: identity.name,
    GIT_COMMITTER_EMAIL: identity.email,
  };
  return Object.fromEntries(Object.entries(own).map(([name, value]) => [name, callerEnv[name] || value]));
}

export function coAuthorTrailer({ name, email }: GitIdentity): string {
  return `Co-Authored-By: ${name} <${email}>`;
}

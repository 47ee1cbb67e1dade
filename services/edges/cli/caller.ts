import { spawnSync } from "node:child_process";
import { userInfo } from "node:os";
import type { StartRun } from "../../../schemas/api/runs.ts";
import { StintError } from "../../../schemas/errors.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";

/** Who is asking, and the model credentials in their environment. */
export function caller(): Pick<StartRun, "author" | "credentials" | "git"> {
  const { GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL } = process.env;
  const git = {
    person: identityOf(gitSetting("user.name"), gitSetting("user.email")),
    identity: identityOf(GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL),
  };
  return { author: userName(), credentials: callerCredentials(process.env), git };
}

export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return "user";
  }
}

/** What stops an agent is that it has no token. This tells one why, and holds back one that runs without a sandbox. */
export function refuseAgents(deed: string): void {
  if (!process.env.STINT_RUN_ID) return;
  throw new StintError("forbidden", "agent_refused", `An agent cannot ${deed}. Ask a person to do it.`);
}

function gitSetting(key: string): string | undefined {
  return spawnSync("git", ["config", key], { encoding: "utf8" }).stdout ?? undefined;
}

/** Git drops these characters from an identity too. */
function identityOf(name = "", email = ""): { name: string; email: string } | undefined {
  const clean = (text: string): string => text.replace(/[<>\p{Cc}]/gu, "").trim();
  return clean(name) && clean(email) ? { name: clean(name), email: clean(email) } : undefined;
}

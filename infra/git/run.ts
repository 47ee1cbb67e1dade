import { isAbsolute } from "node:path";
import { execa } from "execa";
import { StintError } from "../../schemas/errors.ts";
import { type Bytes, toText } from "../files/byte-string.ts";
import { withoutCredentials } from "./urls.ts";

/** Where git runs, and with which settings. */
export type Git = { cwd: string; env: Record<string, string | undefined>; settings?: string[] };

const TIMEOUT_MINUTES = 30;
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

/** Git's variables that say how to reach and trust a server or where the user's settings are, not which repository. */
const USERS_GIT_VARIABLES = /^GIT_(SSH|SSL|ASKPASS|PROXY|HTTP|CONFIG_|EXEC_PATH|CEILING)/;

/** Git with the user's settings and credentials, for a repository that no agent has touched. */
export function usersGit(cwd: string): Git {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !name.startsWith("GIT_") || USERS_GIT_VARIABLES.test(name),
  );
  return { cwd, env: Object.fromEntries(inherited) };
}

/** Git that reads no settings but those of `gitDir`, and looks for no other repository. */
export function sealedGit(gitDir: string, workTree?: string): Git {
  const env = {
    // A relative entry, such as ./node_modules/.bin, would find a program that the agent has named git.
    PATH: process.env.PATH?.split(":").filter(isAbsolute).join(":"),
    GIT_DIR: gitDir,
    GIT_WORK_TREE: workTree,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
    GIT_NO_REPLACE_OBJECTS: "1",
  };
  return { cwd: workTree ?? gitDir, env };
}

export function withEnv(repository: Git, env: Git["env"]): Git {
  return { ...repository, env: { ...repository.env, ...env } };
}

const NOTHING_ON_THE_SIDE = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"];
const QUIET_ENV = { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0", GIT_NO_LAZY_FETCH: "1" };

type GitOutcome = { ok: boolean; output: Bytes; problem: string };

/** For commands whose failure is an answer. */
export async function tryGit(repository: Git, args: string[], input: Bytes = ""): Promise<GitOutcome> {
  const settings = [...(repository.settings ?? []), ...NOTHING_ON_THE_SIDE].flatMap((setting) => ["-c", setting]);
  const result = await execa("git", [...settings, ...args], {
    cwd: repository.cwd,
    env: { ...repository.env, ...QUIET_ENV },
    extendEnv: false,
    input: Buffer.from(input, "latin1"),
    encoding: "latin1",
    stripFinalNewline: false,
    maxBuffer: MAX_OUTPUT_BYTES,
    timeout: TIMEOUT_MINUTES * 60_000,
    reject: false,
  });
  if (result.isMaxBuffer) {
    const message = `git ${args[0]} printed more than 256 MiB. Remove or ignore the large files, and try again.`;
    throw new StintError("invalid", "git_output_too_large", message);
  }
  if (result.exitCode === undefined) {
    const cause = result.timedOut
      ? `did not end in ${TIMEOUT_MINUTES} minutes`
      : `ended with ${result.code ?? result.signal}`;
    const message = `git ${args[0]} ${cause}. Check that git is installed and that ${repository.cwd} can be read.`;
    throw new StintError("unavailable", "git_unavailable", message);
  }
  const problem = withoutCredentials(toText(result.stderr)).trim().replaceAll(/\s+/g, " ").slice(0, 500);
  return { ok: result.exitCode === 0, output: result.stdout, problem };
}

export async function git(repository: Git, args: string[], input?: Bytes): Promise<Bytes> {
  const { ok, output, problem } = await tryGit(repository, args, input);
  if (!ok) throw new StintError("invalid", "git_failed", `git ${args[0]} failed in ${repository.cwd}: ${problem}`);
  return output;
}

/** The one line that a command prints, such as an id. */
export async function gitLine(repository: Git, args: string[], input?: Bytes): Promise<string> {
  return toText(await git(repository, args, input)).replace(/\n$/, "");
}

/** The one line that a command prints, or nothing when it fails. */
export async function askGit(repository: Git, args: string[]): Promise<string | undefined> {
  const { ok, output } = await tryGit(repository, args);
  return ok ? toText(output).replace(/\n$/, "") : undefined;
}

export const splitRecords = (output: Bytes, end = "\0"): Bytes[] => output.split(end).slice(0, -1);
export const joinRecords = (records: readonly Bytes[], end = "\0"): Bytes =>
  records.map((record) => record + end).join("");

export function commitOf(repository: Git, revision: string): Promise<string | undefined> {
  return askGit(repository, ["rev-parse", "--quiet", "--verify", `${revision}^{commit}`]);
}

import { isKnown, programOf, readArguments, setOf } from "../words.ts";
import { codeHostEffects } from "./code-host.ts";
import type { Effects } from "./effects.ts";
import { fileEffects } from "./files.ts";
import { gitEffects, readGitCall } from "./git.ts";

const USES_THE_NETWORK = setOf(
  "curl wget ssh scp sftp ftp nc ncat netcat socat telnet ping dig nslookup http https aws gcloud az",
);
const PACKAGE_MANAGERS =
  setOf(`npm pnpm yarn bun deno pip pipx uv poetry pdm pipenv conda mamba micromamba cargo rustup go gem
  bundle composer dotnet apt apt-get dnf yum apk zypper brew`);
const INSTALLS = setOf("install i ci add get sync update upgrade require restore download dlx");
const FETCHES_TO_RUN = setOf("uvx bunx");

/** A command as rules name it: the program without its folder, and git without the options before its subcommand. */
export function wordsOf([first, ...args]: readonly string[]): string[] {
  if (first === undefined) return [];
  const [program, ...rest] = plainly(first, args);
  if (program !== "git") return [program, ...rest];
  const call = readGitCall(rest);
  return [program, call.subcommand, ...call.rest];
}

/** `git-push` is `git push`. */
function plainly(first: string, args: readonly string[]): [string, ...string[]] {
  const program = programOf(first);
  return program.startsWith("git-") ? ["git", program.slice(4), ...args] : [program, ...args];
}

export function effectsOf([first = "", ...given]: readonly string[]): Effects {
  const [program, ...args] = plainly(first, given);
  // A name with an extension is a script, such as each of tests/*.sh, and none of the programs known here.
  if (!isKnown(program)) return /\.\w+$/.test(program) ? {} : { classes: ["unreadable"] };
  if (program === "git") return gitEffects(args);
  if (program === "gh" || program === "glab") return codeHostEffects(args);
  if (installs(program.replace(/^pip[\d.]+$/, "pip"), args)) return { classes: ["packageInstall", "networkEgress"] };
  return { ...fileEffects(program, args), ...(USES_THE_NETWORK.has(program) ? { classes: ["networkEgress"] } : {}) };
}

function installs(program: string, args: readonly string[]): boolean {
  if (program === "npx") return args.includes("-y") || args.includes("--yes");
  if (!PACKAGE_MANAGERS.has(program)) return FETCHES_TO_RUN.has(program);
  const { operands, has } = readArguments(args, "-C -w -F --prefix --cwd --dir --filter --workspace --registry");
  const [verb, next = ""] = operands;
  if (verb === undefined) return (program === "yarn" || program === "bundle") && !has("-v --version -h --help");
  return INSTALLS.has(verb) || (!["run", "exec", "test"].includes(verb) && INSTALLS.has(next));
}

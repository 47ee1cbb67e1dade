import { posix } from "node:path";
import { resolveIn } from "../paths.ts";
import { ANY, isKnown, NAME, programOf, readArguments, setOf } from "../words.ts";
import { cwdOf, lookUp, type State } from "./state.ts";
import { findStarts } from "./wrappers.ts";

const PRINTS_A_NAME = setOf("basename date seq nproc uname whoami id hostname wc uuidgen");
const PICKS_LINES = setOf("sort uniq head tail grep egrep tac shuf");
/** These print settings for `eval`, and nothing that the rules are about. */
const SETS_UP_A_TOOLCHAIN =
  /^((py|rb|nod|j|go)env (virtualenv-)?init|(opam|fnm) env|brew shellenv|conda shell\.|mise activate|ssh-agent|dircolors)/;
const LISTS_FILES = /^(ls|fd|git ls-files|(git diff|rg|(git )?grep) (.* )?(-\w*l\w*|--name-only|--files\S*))( |$)/s;

/** What a command prints, as far as its words tell. Everyday lines build their paths and commands from these. */
export function outputOf(argv: readonly string[], stdin: string, state: State, root: string): string {
  const [program, args] = [programOf(argv[0] ?? ""), argv.slice(1)];
  const line = [program, ...args].join(" ").slice(0, 1000);
  const { operands } = readArguments(args);
  const [first = ANY] = operands;

  if (program === "echo") return echoed(args);
  if (program === "cd" && first !== "-") return "";
  if (program === "cat" && args.length === 0) return stdin;
  if (program === "pwd") return cwdOf(state);
  if (program === "dirname" && !first.includes(ANY)) return posix.dirname(first);
  if (program === "realpath" && args.length === 1) return resolveIn(cwdOf(state), first);
  if (program === "mktemp") return temporaryFile(args, state);
  if (program === "which" || line.startsWith("command -v ")) return `${ANY}/${first}`;
  if (program === "find" && !args.some((word) => /^-(printf|exec)/.test(word))) return findStarts(args).join("\n");
  if (line === "git rev-parse --show-toplevel" && `${cwdOf(state)}/`.startsWith(`${root}/`)) return root;
  if (SETS_UP_A_TOOLCHAIN.test(line)) return "";
  if (PRINTS_A_NAME.has(program) || /^git (rev-parse (--short |--abbrev-ref )?HEAD|branch --show-current)$/.test(line))
    return NAME;
  if (LISTS_FILES.test(line))
    return operands.some((word) => word.includes(ANY) || /^\/|(^|\/)\.\.(\/|$)/.test(word)) ? ANY : NAME;
  return PICKS_LINES.has(program) && !isKnown(stdin) ? stdin : ANY;
}

function echoed(args: readonly string[]): string {
  const text = args.join(" ").replace(/^(-[neE]+ )+/, "");
  return text.includes("\\") ? ANY : text;
}

function temporaryFile(args: readonly string[], state: State): string {
  const { operands, has, values } = readArguments(args, "-p --suffix");
  const [template] = operands;
  if (template !== undefined && !has("-t -p --tmpdir")) return template;
  return `${values("-p --tmpdir")[0] ?? lookUp(state, "TMPDIR")?.[0] ?? "/tmp"}/${NAME}`;
}

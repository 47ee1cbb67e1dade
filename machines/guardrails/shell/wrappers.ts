import { readGitCall } from "../effects/git.ts";
import { ANY, isKnown, NAME, programOf, readArguments, setOf } from "../words.ts";

/** What a program goes on to run: another program, or a script in a new shell with `$0` and its arguments. */
export type Inner = { argv: string[]; cwd?: string | undefined; sets?: string[] } | { script: string; args?: string[] };

/** Programs that run the rest of their words: the options that take a value, and how many operands come first. */
const PREFIXES = new Map<string, [valued: string, skip?: number]>([
  ["sudo", ["-u -g -C -D -h -p -R -T -U --user --group --chdir"]],
  ["doas", ["-u -C"]],
  ["env", ["-u -C -S --unset --chdir --split-string"]],
  ["timeout", ["-s -k --signal --kill-after", 1]],
  ["nice", ["-n --adjustment"]],
  ["ionice", ["-c -n --class --classdata"]],
  ["stdbuf", ["-i -o -e"]],
  ["time", ["-f -o --format --output"]],
  ["exec", ["-a"]],
  ["strace", ["-o -e -p -s -u"]],
  ["taskset", ["", 1]],
  ["chroot", ["", 1]],
  ["flock", ["-w -E --timeout", 1]],
  ["xvfb-run", ["-n -s -e -f"]],
  ["npx", ["-p -c -w --package --call --workspace"]],
  ...[...setOf("nohup setsid busybox unshare caffeinate corepack cross-env bunx uvx")].map(
    (name): [string, [string]] => [name, [""]],
  ),
]);
const RUNNERS =
  /^((npm|pnpm|yarn|bundle|pyenv|rbenv|asdf) exec|npm x|(pnpm|yarn) dlx|(uv|poetry|pipenv|pdm|pipx) run|python[\d.]* -m)$/;
const SHELLS = setOf("sh bash dash zsh ksh ash");
const FIND_ACTIONS = setOf("-exec -execdir -ok -okdir");

export function innerOf(argv: readonly string[], stdin: string): Iterable<Inner> {
  const [program, args] = [programOf(argv[0] ?? ""), argv.slice(1)];
  if (SHELLS.has(program)) return ofShell(args, stdin);
  if (RUNNERS.test(`${program} ${args[0]}`)) return ofPrefix("npx", args.slice(1), stdin);
  if (PREFIXES.has(program)) return ofPrefix(program, args, stdin);
  switch (program) {
    case "xargs":
      return ofXargs(args, stdin);
    case "find":
      return ofFind(args);
    case "git":
      return ofGit(args);
    case "watch":
      return [{ script: readArguments(args, "-n --interval", { leading: true }).operands.join(" ") }];
    case "su":
    case "runuser":
    case "script":
      return [{ script: readArguments(args, "-c --command").values("-c --command")[0] ?? ANY }];
    case "parallel":
    case "fish":
    case "at":
      return [{ script: ANY }];
    default:
      return [];
  }
}

function ofPrefix(program: string, args: readonly string[], stdin: string): Inner[] {
  const [valued, skip = 0] = PREFIXES.get(program) ?? [];
  const { operands, has, values } = readArguments(args, valued, { leading: true });
  const rest = operands.slice(skip);
  const [script] = values(program === "env" ? "-S --split-string" : program === "npx" ? "-c --call" : "");
  if (script !== undefined) return [{ script: `${script} "$@"`, args: [program, ...rest] }];
  if (program === "flock" && rest[0] === "-c") return [{ script: rest[1] ?? "" }];

  const start = rest.findIndex((word) => !/^(\w+=|-$)/.test(word));
  if (start === -1) return program === "sudo" && has("-s -i") ? [{ script: stdin }] : [];
  const sets = rest.slice(0, start).map((word) => word.split("=")[0] ?? "");
  const [cwd] = values(program === "env" ? "-C --chdir" : "-D --chdir");
  return [{ argv: rest.slice(start), cwd, sets }];
}

/** True for a file that is really a pipe, whose text is therefore part of this line. */
export const isPipe = (file: string): boolean => /^\/(dev\/(stdin|fd\/)|proc\/)/.test(file);

function ofShell(args: readonly string[], stdin: string): Inner[] {
  const asOptions = args.map((word) => word.replace(/^\+(?=[a-zA-Z]+$)/, "-"));
  const { operands, has } = readArguments(asOptions, "-o -O --rcfile --init-file", { leading: true });
  const [first, ...rest] = operands;
  if (has("-c")) return [{ script: first ?? "", args: rest }];
  if (has("-n --version --help")) return [];
  if (first === undefined || first === "-" || has("-s")) return [{ script: stdin, args: [NAME, ...operands] }];
  if (isPipe(first)) return [{ script: ANY }];
  // What is in a script cannot be seen, but a rule may name it.
  return isKnown(first) ? [{ argv: operands }] : [];
}

function* ofXargs(args: readonly string[], stdin: string): Iterable<Inner> {
  const valued = "-a -d -E -I -J -L -n -P -s -i? -l? -e? --arg-file --delimiter --max-args --max-procs --max-chars";
  const { operands, has, values } = readArguments(args, valued, { leading: true });
  const input = has("-a --arg-file -d --delimiter") || /["'\\]/.test(stdin) ? ANY : stdin;
  if (operands.length === 0) return;
  if (has("-I -J -i --replace")) {
    const placeholder = values("-I -J -i --replace")[0] || "{}";
    for (const item of (input.trim() || ANY).split("\n")) yield filledIn(operands, placeholder, item);
  } else yield { argv: [...operands, ...input.split(/\s+/).filter(Boolean)] };
}

function filledIn(words: readonly string[], placeholder: string, item: string): Inner {
  return { argv: words.map((word) => word.replaceAll(placeholder, () => item)) };
}

/** Stands for what `find` finds: something in each of the folders that it starts from. */
export function findStarts(args: readonly string[]): string[] {
  const rest = args.slice(args.findIndex((word) => !/^-[HLPE]$/.test(word)));
  const end = rest.findIndex((word) => /^[-(!]/.test(word));
  const starts = end === -1 ? rest : rest.slice(0, end);
  return (starts.length > 0 ? starts : ["."]).map((start) => `${start}/${NAME}`);
}

function* ofFind(args: readonly string[]): Iterable<Inner> {
  const commands: string[][] = [];
  let command: string[] | undefined;
  for (const word of args) {
    if (command && (word === ";" || (word === "+" && command.at(-1) === "{}"))) command = undefined;
    else if (command) command.push(word);
    else if (FIND_ACTIONS.has(word)) commands.push((command = []));
  }
  for (const found of findStarts(args)) for (const words of commands) yield filledIn(words, "{}", found);
}

function ofGit(args: readonly string[]): Inner[] {
  const { subcommand, rest } = readGitCall(args);
  if (subcommand === "rebase")
    return readArguments(rest, "-x --exec")
      .values("-x --exec")
      .map((script) => ({ script }));
  if (subcommand === "bisect" && rest[0] === "run") return [{ argv: rest.slice(1) }];
  if (subcommand !== "submodule" || !rest.includes("foreach")) return [];
  const { operands } = readArguments(rest.slice(rest.indexOf("foreach") + 1), "", { leading: true });
  return [operands.length === 1 ? { script: operands.join("") } : { argv: operands }];
}

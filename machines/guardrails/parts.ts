import type { EffectClass } from "../../schemas/guardrails.ts";
import { isMcpTool } from "../mcp-tools.ts";
import type { Effects } from "./effects/effects.ts";
import { effectsOf, wordsOf } from "./effects/programs.ts";
import { isWithin, type Place, placeOf, resolveIn } from "./paths.ts";
import { readLine } from "./shell/read-line.ts";
import type { Step } from "./shell/shell.ts";

export type GuardedCall = {
  name: string;
  input: unknown;
  /** What a file tool would change, with symlinks resolved. `apply_patch` needs it; `write` and `edit` go by it if given. */
  touched?: readonly { path: string; deleted?: boolean }[] | undefined;
  /** For what Stint sees for itself and need not read from a call, such as the refs of a push. */
  parts?: Part[];
};

/** Where a call would run. All paths are absolute. */
export type Facts = {
  root: string;
  workdir: string;
  /** False for work in the user's own folder. */
  isolated: boolean;
  sandbox: "bubblewrap" | "seatbelt" | "none";
  /** The run's scratch, home and temporary folders. */
  privateFolders: readonly string[];
  /** The command's environment without its secrets, for words such as `~` and `$TMPDIR`. */
  env: Readonly<Record<string, string | undefined>>;
};

/** One effect of one piece of a call. */
export type Part = {
  text: string;
  effect: EffectClass;
  /** What command rules are matched against. Empty for what is not a command. */
  words: readonly string[];
  /** For a deletion: true when it can only hit what belongs to the run. */
  isDisposable?: boolean;
};

export const PULL_REQUEST_TOOL = "open_pull_request";

const MAX_LINE_CHARS = 1_000_000;
const NOT_A_FILE = /^\/dev\/(null|zero|tty|std(in|out|err)|fd\/\d+)$/;
const SOCKET = /^\/dev\/(tcp|udp)\//;

export function partsOf({ name, input, touched, parts: seen }: GuardedCall, facts: Facts): Part[] {
  if (seen) return seen;
  if (name === PULL_REQUEST_TOOL) return [{ text: name, effect: "prCreate", words: [] }];
  if (isMcpTool(name)) return [{ text: name, effect: "mcpCall", words: [] }];
  const { command, path } = (input ?? {}) as { command?: unknown; path?: unknown };
  const unreadable: Part[] = [{ text: name, effect: "unreadable", words: [] }];
  if (name === "bash") {
    return typeof command === "string" && command.length <= MAX_LINE_CHARS ? partsOfLine(command, facts) : unreadable;
  }
  if (name !== "write" && name !== "edit" && name !== "apply_patch") return [];
  const files =
    touched ?? (name !== "apply_patch" && typeof path === "string" ? [{ path, deleted: false }] : undefined);
  const parts = files?.flatMap((file) => {
    // File tools run in Stint's own process, which no sandbox stops and whose /tmp is the real one.
    const effects = file.deleted ? { deletes: [file.path] } : { writes: [file.path] };
    return fileParts({ text: file.path, words: [] }, effects, [facts.workdir], { ...facts, sandbox: "none" });
  });
  return parts ?? unreadable;
}

function partsOfLine(line: string, facts: Facts): Part[] {
  return readLine(line, { root: facts.root, cwd: facts.workdir, env: facts.env }).flatMap((step): Part[] => {
    const piece = { text: step.text, words: step.kind === "command" ? wordsOf(step.argv) : [] };
    const effects = effectsOfStep(step);
    const classes = step.kind === "command" ? [...(effects.classes ?? []), "processSpawn" as const] : effects.classes;
    return [...fileParts(piece, effects, step.cwds, facts), ...(classes ?? []).map((effect) => ({ ...piece, effect }))];
  });
}

function effectsOfStep(step: Step): Effects {
  if (step.kind === "command") return effectsOf(step.argv);
  if (step.kind === "unreadable") return { classes: ["unreadable"] };
  if (step.paths.some((path) => SOCKET.test(path))) return { classes: ["networkEgress"] };
  return { writes: step.writes ? step.paths : [] };
}

function fileParts(piece: Omit<Part, "effect">, effects: Effects, cwds: readonly string[], facts: Facts): Part[] {
  const privateFolders = [...facts.privateFolders, ...(facts.sandbox === "bubblewrap" ? ["/tmp"] : [])];
  const placesOf = (path: string): Place[] => {
    const places = cwds.map((cwd) => placeOf(resolveIn(cwd, path), facts.root, privateFolders));
    return places.includes("outside") && places.some((place) => place !== "outside") ? ["unknown"] : places;
  };
  const deleted = (effects.deletes ?? []).flatMap(placesOf);
  const written = (effects.writes ?? []).filter((path) => !NOT_A_FILE.test(path)).flatMap(placesOf);
  const changed = new Set([...written, ...deleted]);

  const parts: Part[] = [];
  if (changed.has("outside")) parts.push({ ...piece, effect: "writeOutsideRoot" });
  // A sandbox keeps a write inside wherever it is aimed, so there its path need not be known.
  if (changed.has("unknown") && facts.sandbox === "none") parts.push({ ...piece, effect: "unreadable" });
  if (deleted.length > 0) {
    // Where the user's own folder lies in /tmp, clearing /tmp out would take that along.
    const surroundsRoot = privateFolders.some((folder) => isWithin(facts.root, folder));
    const isDisposable = deleted.every((place) =>
      facts.isolated ? place !== "outside" : place === "private" && !surroundsRoot,
    );
    parts.push({ ...piece, effect: "fileDelete", isDisposable });
  }
  return parts;
}

import { resolveIn } from "../paths.ts";
import { ANY, NAME } from "../words.ts";

const MAX_FOLDERS = 8;
const MAX_VALUE_CHARS = 100_000;
const NUMBERS = new Set(["$", "?", "#", "!", "RANDOM", "SECONDS", "UID", "PPID", "BASHPID", "LINENO", "EPOCHSECONDS"]);

/** What is known of a shell at one point of a line. */
export type State = {
  /** Each folder that it may be in. */
  readonly cwds: readonly string[];
  /** Where `cd -` and `popd` lead, the latest last. */
  readonly earlierCwds: readonly (readonly string[])[];
  readonly env: Readonly<Record<string, string | undefined>>;
  /** What the line has assigned. A plain variable has one element, and `@` holds the arguments. */
  readonly variables: ReadonlyMap<string, readonly string[]>;
};

export const cwdOf = ({ cwds }: State): string => (cwds.length === 1 ? (cwds[0] ?? ANY) : ANY);

/** Nothing for a variable that neither the line nor the environment has set. */
export function lookUp(state: State, name: string): readonly string[] | undefined {
  if (name === "PWD") return [cwdOf(state)];
  if (NUMBERS.has(name)) return [NAME];
  if (/^[1-9]\d*$/.test(name)) {
    const args = lookUp(state, "@") ?? [];
    // An unknown argument may be any number of them.
    return args.slice(0, Number(name)).includes(ANY) ? [ANY] : args.slice(Number(name) - 1, Number(name));
  }
  const inherited = Object.hasOwn(state.env, name) ? state.env[name] : undefined;
  return state.variables.get(name === "*" ? "@" : name) ?? (inherited === undefined ? undefined : [inherited]);
}

export function assign(state: State, name: string, value: readonly string[] | undefined): State {
  const variables = new Map(state.variables);
  if (value === undefined) variables.delete(name);
  else variables.set(name, value.join(" ").length > MAX_VALUE_CHARS ? [ANY] : value);
  return { ...state, variables };
}

export function forget(state: State, names: Iterable<string>): State {
  const variables = new Map(state.variables);
  for (const name of names) variables.set(name, [ANY]);
  return { ...state, variables };
}

export function enter(state: State, folder: string): State {
  const cwds = [...new Set(state.cwds.map((cwd) => resolveIn(cwd, folder)))];
  return { ...state, cwds, earlierCwds: [...state.earlierCwds.slice(-MAX_FOLDERS), state.cwds] };
}

/** A new shell, which may or may not have been given what this one assigned. */
export function childOf(state: State, args: readonly string[]): State {
  const child = assign(forget(state, state.variables.keys()), "0", [args[0] ?? NAME]);
  return assign(child, "@", args.slice(1));
}

const same = (one: unknown, other: unknown): boolean => one === other || JSON.stringify(one) === JSON.stringify(other);

/** What is known when the shell is in one of two states. */
export function either(one: State, other: State): State {
  if (one === other) return one;
  const variables = new Map<string, readonly string[]>();
  for (const name of new Set([...one.variables.keys(), ...other.variables.keys()])) {
    const [first, second] = [lookUp(one, name), lookUp(other, name)];
    variables.set(name, first && same(first, second) ? first : [ANY]);
  }
  const cwds = [...new Set([...one.cwds, ...other.cwds])];
  return {
    env: one.env,
    variables,
    cwds: cwds.length > MAX_FOLDERS ? [ANY] : cwds,
    earlierCwds: same(one.earlierCwds, other.earlierCwds) ? one.earlierCwds : [],
  };
}

export const sameState = (one: State, other: State): boolean =>
  same(one.cwds, other.cwds) && [...other.variables].every(([name, value]) => same(one.variables.get(name), value));

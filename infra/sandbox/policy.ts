import { isWithin } from "../files/paths.ts";

/** From the most closed to the most open. */
type Access = "hidden" | "read" | "write";

export type PathRule = {
  /** Absolute, with no symlink in it. */
  path: string;
  access: Access;
  isFile?: boolean;
};

/** What a command may touch. All that no rule covers can be read and not written. */
export type SandboxPolicy = {
  /** A folder's rule comes before the rules inside it, and the last that covers a path decides. */
  rules: PathRule[];
  /** What is hidden by name, whether or not a wider rule hides it already. */
  concealed: string[];
  /** Symlinks in hidden folders that lead to something visible. */
  links: { path: string; target: string }[];
  /** The private temporary folder, which stands in for /tmp where the sandbox can do that. */
  temp: string;
  network: boolean;
  /** Variables that a command needs in the sandbox: its home, its temporary folder, and where toolchains are. */
  env: Record<string, string>;
};

export type CommandLine = { file: string; args: string[] };

export const SHARED_TEMP = "/tmp";

export function ruleFor(rules: readonly PathRule[], path: string): PathRule | undefined {
  return rules.findLast((rule) => isWithin(path, rule.path));
}

/** Orders rules and drops those that change nothing, since each costs a mount. Of two for one path, the later wins. */
export function arrange(wanted: readonly PathRule[]): PathRule[] {
  const byPath = new Map(wanted.map((rule) => [rule.path, rule]));
  const rules: PathRule[] = [];
  for (const rule of [...byPath.values()].toSorted((one, other) => one.path.length - other.path.length)) {
    const around = ruleFor(rules, rule.path);
    if (rule.access === (around?.access ?? "read")) continue;
    // A folder that is a mount cannot be renamed, which would carry what is guarded inside it away from its rule.
    if (around?.access === "write") {
      for (const path of foldersBetween(around.path, rule.path)) rules.push({ path, access: "write" });
    }
    rules.push(rule);
  }
  return rules;
}

export function foldersBetween(outer: string, inner: string): string[] {
  return [...inner.matchAll(/\//g)]
    .map(({ index }) => inner.slice(0, index))
    .filter((path) => path.length > outer.length);
}

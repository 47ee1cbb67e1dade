import { existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { isWithin } from "../files/paths.ts";
import * as places from "./places.ts";
import { arrange, type PathRule, ruleFor, type SandboxPolicy } from "./policy.ts";

type Env = Readonly<Record<string, string | undefined>>;

export type SandboxRequest = {
  root: string;
  readOnly: boolean;
  /** The private home, the private temporary folder and the scratch folder. They are made if need be. */
  home: string;
  temp: string;
  scratch: string;
  /** Shares the root's access: the git directory of a linked worktree that is worked on in place. */
  gitDir?: string | undefined;
  /** STINT_HOME and the registered checkouts. What is named above may lie inside these. */
  hidden: readonly string[];
  /** More to read, even inside what is hidden. `~/` is the user's home. */
  readable?: readonly string[];
  network: boolean;
};

/** Looks at the host, whose user is described by `hostEnv`, and gives the policy for a run's commands. */
export function preparePolicy(request: SandboxRequest, hostEnv: Env = process.env): SandboxPolicy {
  const inHome = (path: string): string => join(hostEnv.HOME ?? "/root", path);
  const own = [request.home, request.temp, request.scratch];
  for (const folder of own) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const work = [request.root, ...(request.gitDir ? [request.gitDir] : [])];

  const shrouded = [...places.PRIVATE_ON_THE_HOST, inHome(""), ...valuesOf(places.PRIVATE_VARIABLES, hostEnv)];
  const secret = [
    ...request.hidden,
    ...places.CREDENTIALS_IN_HOME.map(inHome),
    ...(process.getuid?.() === 0 ? places.PRIVATE_TO_ROOT : []),
  ];
  const [shrouds, secrets] = [rulesFor(shrouded, "hidden"), rulesFor(secret, "hidden")];

  // What is merely found opens nothing secret, and nothing in the root, where the agent could point it anywhere.
  const concealed = secrets.map(({ path }) => path);
  const closed = [...concealed, ...work, ...work.map((path) => realpathSync(path))];
  const toolchains = toolchainsOf(hostEnv, inHome);
  const found = [...places.SHARED_ON_THE_HOST, ...toolchains.paths, ...valuesOf(places.CERTIFICATE_VARIABLES, hostEnv)]
    .filter((path) => existsSync(path))
    .filter((path) => !closed.some((folder) => isWithin(path, folder) || isWithin(realpathSync(path), folder)));
  const asked = (request.readable ?? []).map((path) => (path.startsWith("~/") ? inHome(path.slice(2)) : resolve(path)));

  const rules = arrange([
    ...rulesFor(found, "read"),
    ...shrouds,
    ...rulesFor(asked, "read"),
    ...secrets,
    ...rulesFor(work, request.readOnly ? "read" : "write"),
    ...rulesFor(own, "write"),
  ]);
  const temp = realpathSync(request.temp);
  return {
    rules,
    concealed,
    links: linksTo([...found, ...asked, ...work, ...own], rules),
    temp,
    network: request.network,
    env: {
      ...toolchains.env,
      HOME: realpathSync(request.home),
      TMPDIR: temp,
      // As root, tar would give files to owners who do not exist in the sandbox, and fail.
      ...(process.getuid?.() === 0 ? { TAR_OPTIONS: "--no-same-owner" } : {}),
    },
  };
}

function valuesOf(names: readonly string[], env: Env): string[] {
  return names.flatMap((name) => env[name]?.replace(/^unix:\/\//, "").split(":") ?? []).filter(isAbsolute);
}

/** Only for what exists. A home of `/`, as some service accounts have, cannot be hidden. */
function rulesFor(paths: readonly string[], access: PathRule["access"]): PathRule[] {
  return paths
    .filter((path) => existsSync(path))
    .map((path) => ({ path: realpathSync(path), access, isFile: !statSync(path).isDirectory() }))
    .filter(({ path }) => path !== "/");
}

function toolchainsOf(
  hostEnv: Env,
  inHome: (path: string) => string,
): { paths: string[]; env: Record<string, string> } {
  const known = Object.entries(places.TOOLCHAINS_IN_HOME)
    .map(([path, variable]) => ({ variable, path: resolve((variable && hostEnv[variable]) || inHome(path)) }))
    .filter(({ path }) => existsSync(path));
  const onPath = valuesOf(["PATH"], hostEnv).flatMap((folder) => [
    resolve(folder),
    ...(basename(folder) === "bin" ? places.BESIDE_BIN.map((name) => join(dirname(folder), name)) : []),
  ]);
  return {
    paths: [...known.map(({ path }) => path), ...onPath],
    env: Object.fromEntries(known.flatMap(({ variable, path }) => (variable ? [[variable, path]] : []))),
  };
}

/** Hiding a folder hides its symlinks too, so those by which something visible is known are made again. */
function linksTo(paths: readonly string[], rules: readonly PathRule[]): SandboxPolicy["links"] {
  const links: SandboxPolicy["links"] = [];
  for (const path of paths.filter((each) => existsSync(each)).toSorted((one, other) => one.length - other.length)) {
    const target = realpathSync(path);
    const isLost = target !== path && ruleFor(rules, path)?.access === "hidden";
    if (isLost && !links.some((link) => isWithin(path, link.path))) links.push({ path, target });
  }
  return links;
}

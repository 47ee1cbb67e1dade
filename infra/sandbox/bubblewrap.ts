import { isWithin } from "../files/paths.ts";
import { foldersBetween, type PathRule, type SandboxPolicy, SHARED_TEMP } from "./policy.ts";

/** Without a user namespace and dropped capabilities, root could undo the mounts. */
export const CONFINEMENT = [
  ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
  ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
].flat();

export function bubblewrapOptions(policy: SandboxPolicy, cwd: string): string[] {
  const sharedTemp = policy.rules.find(({ path, access }) => path === SHARED_TEMP && access === "hidden");
  const rules = sharedTemp ? withPrivateTemp(policy) : policy.rules;
  const blank = rules.filter(({ access, isFile }) => access === "hidden" && !isFile);
  return [
    ...CONFINEMENT,
    ...(policy.network ? [] : ["--unshare-net"]),
    ...(sharedTemp ? ["--bind", policy.temp, SHARED_TEMP] : []),
    ...rules.flatMap(mountOf),
    ...policy.links.flatMap(({ path, target }) => ["--symlink", target, path]),
    // Last, since the mounts inside need their folders. Otherwise a write there would seem to work, and be lost.
    ...blank.flatMap(({ path }) => ["--remount-ro", path]),
    "--chdir",
    cwd,
  ];
}

/**
 * The private folder stands in for /tmp. What lies in the real /tmp gets a blank folder of its own first, so that
 * bubblewrap never makes a path through folders that an earlier command could have turned into symlinks.
 */
function withPrivateTemp({ rules, links }: SandboxPolicy): PathRule[] {
  const others = rules.filter(({ path }) => path !== SHARED_TEMP);
  const inTemp = [...others, ...links].filter(({ path }) => isWithin(path, SHARED_TEMP));
  const tops = new Set(inTemp.flatMap(({ path }) => foldersBetween(SHARED_TEMP, path).slice(0, 1)));
  const blanks = [...tops].filter((top) => !others.some(({ path }) => path === top));
  return [...blanks.map((path): PathRule => ({ path, access: "hidden" })), ...others];
}

function mountOf({ path, access, isFile }: PathRule): string[] {
  if (access === "hidden") return isFile ? ["--ro-bind", "/dev/null", path] : ["--tmpfs", path];
  return [access === "write" ? "--bind" : "--ro-bind-try", path, path];
}

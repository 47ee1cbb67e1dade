import { foldersBetween, type SandboxPolicy } from "./policy.ts";

/** No service that starts programs or hands out passwords is among those that may be looked up. */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty system-socket)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.system.logger")
  (global-name "com.apple.logd") (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.FSEvents"))
(allow file-read*)
(allow file-write* file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (literal "/dev/ptmx") (subpath "/dev/fd"))`;

const NETWORK = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
(allow mach-lookup
  (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd") (global-name "com.apple.ocspd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.SystemConfiguration.configd"))`;

/** Paths go in as parameters, so that none is ever read as part of the profile. The last rule that matches decides. */
export function seatbeltOptions({ rules, links, network }: SandboxPolicy): string[] {
  const names = new Map<string, string>();
  const param = (path: string): string => {
    if (!names.has(path)) names.set(path, `P${names.size}`);
    return `(param "${names.get(path)}")`;
  };

  const access = rules.flatMap(({ path, access: level }) => {
    const below = `(subpath ${param(path)})`;
    const [read, write] = [level === "hidden" ? "deny" : "allow", level === "write" ? "allow" : "deny"];
    return [
      `(${read} file-read* ${below})`,
      `(${write} file-write* ${below})`,
      `(${write} network-bind network-inbound (local unix-socket ${below}))`,
      `(${write} network-outbound (remote unix-socket ${below}))`,
    ];
  });
  const visible = [...rules.filter((rule) => rule.access !== "hidden"), ...links].map(({ path }) => path);
  const onTheWay = new Set([...visible.flatMap((path) => foldersBetween("", path)), ...links.map(({ path }) => path)]);
  const profile = [
    BASE,
    ...(network ? [NETWORK] : []),
    ...access,
    // Resolving a path looks at each folder on the way to it, hidden ones too.
    ...[...onTheWay].map((path) => `(allow file-read-metadata (literal ${param(path)}))`),
    // A folder that was renamed would be out from under its rule.
    ...rules.map(({ path }) => `(deny file-write-unlink (literal ${param(path)}))`),
  ];
  return ["-p", profile.join("\n"), ...[...names].flatMap(([path, name]) => ["-D", `${name}=${path}`])];
}

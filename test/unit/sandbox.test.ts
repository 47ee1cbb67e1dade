import { expect, test } from "vitest";
import { arrange, type SandboxPolicy } from "../../infra/sandbox/policy.ts";
import { findViolation } from "../../infra/sandbox/violation.ts";
import { wrap } from "../../infra/sandbox/wrap.ts";

const root = '/home/me/stint/my ") (allow default';
const policy: SandboxPolicy = {
  rules: arrange([
    { path: root, access: "write" },
    { path: "/home/me/.ssh", access: "hidden" },
    { path: "/home/me/.nvm", access: "read" },
    { path: "/home", access: "hidden" },
    { path: "/run", access: "hidden" },
    { path: "/tmp", access: "hidden" },
    { path: "/usr/bin", access: "read" },
  ]),
  concealed: ["/tmp/checkout"],
  links: [],
  temp: "/home/me/stint/temp",
  network: false,
  env: {},
};
const command = { file: "bash", args: ["-c", "ls"], cwd: root };

test("rules go from the outside in, without those that change nothing", () => {
  expect(policy.rules.map(({ path }) => path)).toEqual(["/run", "/tmp", "/home", "/home/me/.nvm", root]);
});

test("without a sandbox a command runs as it is, unless the network is to be off", () => {
  const none = { kind: "none", reason: "Install it." } as const;
  expect(wrap(none, command, { ...policy, network: true })).toEqual({ file: "bash", args: ["-c", "ls"] });
  expect(() => wrap(none, command, policy)).toThrow("network: off needs a sandbox. Install it.");
});

test("a Seatbelt profile denies by default, opens the root after hiding the home, and holds no path", () => {
  const seatbelt = { kind: "seatbelt", program: "/usr/bin/sandbox-exec" } as const;
  const { args } = wrap(seatbelt, command, policy);
  const profile = args[1]!;
  const below = (path: string) => `(subpath (param "${args.find((arg) => arg.endsWith(`=${path}`))?.split("=")[0]}"))`;

  expect(args.slice(-4)).toEqual(["--", "bash", "-c", "ls"]);
  expect(profile).toContain("(deny default)");
  expect(profile.split(`(deny file-read* ${below("/home")})`)[1]).toContain(`(allow file-write* ${below(root)})`);
  expect(profile).not.toMatch(/allow default|\/home|remote ip/);
  expect(profile.split("(").length).toBe(profile.split(")").length);
  expect(wrap(seatbelt, command, { ...policy, network: true }).args[1]).toContain("remote ip");
});

test.each([
  ["touch: cannot touch '/usr/local/my file': Read-only file system", "write", "/usr/local/my file"],
  ["/bin/bash: line 1: out.txt: Read-only file system", "write", undefined],
  ["npm error EROFS: read-only file system, mkdir '/usr/lib/node_modules/x'", "write", "/usr/lib/node_modules/x"],
  ["mkdir: /usr/local/x: Operation not permitted", "write", "/usr/local/x"],
  ["cat: /home/me/.ssh/id_rsa: No such file or directory", "read", "/home/me/.ssh/id_rsa"],
  ["cat: /tmp/checkout/.env: No such file or directory", "read", "/tmp/checkout/.env"],
  ["dial unix /run/engine.sock: connect: no such file or directory", "read", "/run/engine.sock"],
  ["curl: (6) Could not resolve host: example.com", "network", undefined],
  ["npm error code EAI_AGAIN", "network", undefined],
  ["bwrap: Can't find source path /x: No such file or directory", "setup", undefined],
])("%s is a violation", (line, kind, path) => {
  expect(findViolation(`building\n${line}\r\n`, policy)).toEqual({ kind, path, evidence: line });
});

test.each([
  "cat: /home/me/.nvm/absent: No such file or directory",
  "cat: /tmp/absent: No such file or directory",
  "bash: ./run.sh: Permission denied",
  "/bin/bash: line 1: kill: (1) - Operation not permitted",
  "bwrap: execvp absent: No such file or directory",
  "curl: (6) Could not resolve host: example.com",
])("with the network on, %s is an ordinary failure", (line) => {
  expect(findViolation(line, { ...policy, network: true })).toBeUndefined();
});

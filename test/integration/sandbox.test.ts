import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { createServer, type AddressInfo, type ListenOptions } from "node:net";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { coAuthorEnv, installCoAuthorHooks } from "../../infra/git/co-author.ts";
import { identityEnv } from "../../infra/git/identity.ts";
import { preparePolicy, type SandboxRequest } from "../../infra/sandbox/prepare.ts";
import { probeSandbox } from "../../infra/sandbox/probe.ts";
import { findViolation } from "../../infra/sandbox/violation.ts";
import { wrap } from "../../infra/sandbox/wrap.ts";
import {
  exists,
  newFolder,
  read,
  repository,
  useTemporaryFolders,
  worktreeOf,
  write,
} from "../support/repositories.ts";

useTemporaryFolders();

const sandbox = await probeSandbox();
const NOBODY = 65_534;
const users = [
  { name: "the current user", uid: undefined },
  ...(process.getuid?.() === 0 ? [{ name: "an ordinary user", uid: NOBODY }] : []),
];

test.runIf(process.platform === "linux")("the probe says why there is no sandbox", async () => {
  const folder = newFolder();
  expect(await probeSandbox(folder)).toEqual({
    kind: "none",
    reason: expect.stringContaining("Install the bubblewrap"),
  });
  write(folder, { bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n" }, 0o755);
  expect(await probeSandbox(folder)).toEqual({ kind: "none", reason: expect.stringContaining("setting up uid map") });
});

/** A user's home with a toolchain, keys and a checkout, and a space that has a copy of that checkout. */
async function makeHost(uid: number | undefined) {
  const base = newFolder();
  const [home, stintHome] = [join(base, "user"), join(base, "user/.local/share/stint")];
  const secrets = [
    ".ssh/id_ed25519",
    ".aws/credentials",
    ".npmrc",
    ".cargo/credentials.toml",
    "taxes.txt",
    "tools/notes.txt",
    "app/.env",
    ".local/share/stint/key",
    ".local/share/stint/spaces/other/work/a.txt",
  ];
  write(
    home,
    {
      "versions/v20/bin/from-nvm": "#!/bin/sh\necho nvm\n",
      ".cargo/bin/from-cargo": '#!/bin/sh\ncat "$RUSTUP_HOME/version"\n',
      "tools/bin/from-path": '#!/bin/sh\ncat "${0%/*}/../lib/data"\n',
    },
    0o755,
  );
  write(home, { ".rustup/version": "rustup\n", "tools/lib/data": "lib\n" });
  fs.symlinkSync("versions", join(home, ".nvm"));

  write(base, {
    "package/package.json": '{"name":"twice","version":"1.0.0"}',
    "package/index.js": "module.exports = (n) => 2 * n;",
  });
  const source = repository(
    {
      "package.json": '{"scripts":{"test":"node twice.test.js"}}',
      "twice.test.js": 'require("node:assert").equal(require("twice")(2), 4); console.log("passed");',
      ".gitignore": ".env\nnode_modules\n",
    },
    join(home, "app"),
  );
  execFileSync("tar", ["-czf", join(source, "twice.tgz"), "-C", base, "package"]);
  write(home, Object.fromEntries(secrets.map((path) => [path, "made-up-secret"])));
  const { root } = await worktreeOf([source], { stintHome, dir: join(stintHome, "spaces/one") });
  const hooksDir = join(stintHome, "git-hooks");
  await installCoAuthorHooks(hooksDir);

  const PATH = [
    ...[".nvm/v20/bin", ".cargo/bin", "tools/bin"].map((path) => join(home, path)),
    dirname(process.execPath),
    "/usr/bin",
    "/bin",
  ].join(":");
  const own = (name: string) => join(stintHome, "chains/one", name);
  const request: SandboxRequest = {
    root,
    readOnly: false,
    home: own("home"),
    temp: own("temp"),
    scratch: own("scratch"),
    hidden: [stintHome, source],
    readable: [hooksDir],
    network: false,
  };
  preparePolicy(request, {});
  if (uid) {
    fs.chmodSync(dirname(base), 0o755);
    execFileSync("chown", ["-R", `${uid}:${uid}`, base]);
  }
  const gitEnv = {
    ...identityEnv({ name: "coder (agent)", email: "1@agents.stint.local" }),
    ...(await coAuthorEnv({ person: { name: "User", email: "user@example.com" }, root, hooksDir })),
  };

  async function run(line: string, changes: Partial<SandboxRequest> = {}, hostEnv = {}) {
    const policy = preparePolicy({ ...request, ...changes }, { HOME: home, PATH, ...hostEnv });
    const cwd = changes.root ?? root;
    const { file, args } = wrap(sandbox, { file: "bash", args: ["-ec", line], cwd }, policy);
    const env = { PATH, ...gitEnv, ...policy.env };
    const { failed, all } = await execa(file, args, {
      cwd,
      env,
      extendEnv: false,
      uid,
      gid: uid,
      all: true,
      reject: false,
      stdin: "ignore",
    });
    return { failed, output: all, violation: findViolation(all, policy) };
  }
  return { ...request, base, home, privateHome: request.home, stintHome, source, secrets, run };
}

async function listen(options: ListenOptions) {
  const server = createServer((socket) => socket.end("reached"));
  await new Promise<void>((resolve) => server.listen(options, resolve));
  onTestFinished(() => void server.close());
  return server.address();
}

const connect = (to: string) => `node -e 'net.connect(${to}).pipe(process.stdout)'`;

describe.runIf(sandbox.kind === "bubblewrap").each(users)("in bubblewrap, as $name", ({ uid }) => {
  let host: Awaited<ReturnType<typeof makeHost>>;
  beforeAll(async () => void (host = await makeHost(uid)));

  test("a dependency is installed, the tests run and the work is committed", async () => {
    const { output } = await host.run(`
      export npm_config_update_notifier=false
      npm install --silent --offline --no-audit ./twice.tgz && npm test --silent
      git add --all && git commit --quiet -m "Use twice" && git log -1 --format='%an: %B'`);
    expect(output.trim()).toBe("passed\ncoder (agent): Use twice\n\nCo-Authored-By: User <user@example.com>");
  });

  test("the private folders can be written, and last from one command to the next", async () => {
    await host.run(`echo home >~/file; echo tmp >/tmp/file; echo scratch >${host.scratch}/file`);
    expect((await host.run(`cat ~/file $TMPDIR/file ${host.scratch}/file`)).output).toBe("home\ntmp\nscratch");
    expect(read(host.temp, "file")).toBe("tmp\n");
    expect(await host.run("cat /tmp/absent absent")).toMatchObject({ failed: true, violation: undefined });
  });

  test("toolchains in the user's home work, and cannot be changed", async () => {
    expect((await host.run("from-nvm; from-cargo; from-path")).output).toBe("nvm\nrustup\nlib");
    expect((await host.run(`touch ${host.home}/.cargo/bin/planted`)).violation?.kind).toBe("write");
  });

  test("keys, the checkout, Stint's data and other spaces cannot be read, by any path", async () => {
    const paths = host.secrets.map((path) => join(host.home, path));
    const { output, violation } = await host.run(
      `cat ${paths.join(" ")} || :; ln -sf ${paths[0]} link; cat link ../../manifest.json /proc/*/root${paths[0]}`,
    );
    expect(output).not.toMatch(/made-up-secret|"parts"/);
    expect(violation).toMatchObject({ kind: "read", path: paths[0] });
  });

  test("nothing outside can be written", async () => {
    for (const path of [
      join(host.home, "new"),
      join(host.stintHome, "new"),
      join(host.root, "../new"),
      join(host.base, "new"),
    ]) {
      expect(await host.run(`echo x >${path}`)).toMatchObject({ failed: true, violation: { kind: "write", path } });
      expect(exists(path)).toBe(false);
    }
    expect((await host.run(`mkdir -p ${host.source} && echo x >${host.source}/new`)).failed).toBe(true);
    expect((await host.run("grep CapEff /proc/self/status")).output).toMatch(/:\s0+$/);
  });

  test("in a read-only mode the root is read-only, and the scratch folder is not", async () => {
    const result = await host.run(`git log -1 --format=tformat:ok; touch ${host.scratch}/plan; touch new`, {
      readOnly: true,
    });
    expect(result).toMatchObject({ output: expect.stringMatching(/^ok\n.*new/), violation: { kind: "write" } });
  });

  test("working in the home folder itself opens neither its keys nor Stint's data, even by moving them", async () => {
    const inPlace = { root: host.home };
    const moved = await host.run("cat taxes.txt >/dev/null && echo read; mv .local moved", inPlace);
    expect(moved).toMatchObject({ failed: true, output: expect.stringMatching(/^read\n.*busy/) });
    expect(
      (await host.run("cat .ssh/id_ed25519 .npmrc .local/share/stint/key app/.env", inPlace)).output,
    ).not.toContain("made-up");
  });

  test("a folder on the PATH that the agent can point elsewhere opens nothing", async () => {
    await host.run(`ln -s ${host.home}/tools bin`);
    const { output } = await host.run(`cat ${host.home}/tools/notes.txt`, {}, { PATH: join(host.root, "bin") });
    expect(output).toContain("No such file");
  });

  test("a server is reached unless the network is off, and a key agent's socket never", async () => {
    const { port } = (await listen({ host: "127.0.0.1", port: 0 })) as AddressInfo;
    const socket = join(host.base, "agent.sock");
    await listen({ path: socket, writableAll: true });
    expect((await host.run(connect(`${port}, "127.0.0.1"`), { network: true })).output).toBe("reached");
    expect((await host.run(connect(`${port}, "127.0.0.1"`))).output).toContain("ECONNREFUSED");
    expect((await host.run(connect(`"${socket}"`), { network: true })).output).toContain("ENOENT");
    const opened = await host.run(connect(`"${socket}"`), { readable: [host.base] }, { SSH_AUTH_SOCK: socket });
    expect(opened).toMatchObject({ failed: true, output: expect.not.stringContaining("reached") });
  });

  test("what a command leaves running ends with it", async () => {
    // The result waits for everything that holds the output open, and that would outlast the test.
    expect((await host.run("setsid sleep 600 & echo done")).output).toBe("done");
  });
});

import { existsSync, readFileSync } from "node:fs";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";

const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";

/** Debian itself: the mirrors of its derivatives, such as Ubuntu, do not carry its suites. */
export function isDebian(): boolean {
  return existsSync("/etc/os-release") && /^ID="?debian"?$/m.test(readFileSync("/etc/os-release", "utf8"));
}

/** Unpacks a suite's signed nats-server package in `folder`. It needs no root and changes nothing on the system. */
export async function unpackDebianPackage(suite: string, folder: string): Promise<string> {
  await writeFile(join(folder, "sources.list"), `deb [signed-by=${KEYRING}] ${await findMirror()} ${suite} main\n`);
  await mkdir(join(folder, "lists", "partial"), { recursive: true });
  // The system's own settings still apply, for proxies and the like, but not its hooks, which act on the system.
  await writeFile(
    join(folder, "apt.conf"),
    ["Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"].map((hook) => `#clear APT::Update::${hook};\n`).join(""),
  );
  const options = Object.entries({
    "Dir::Etc::SourceList": join(folder, "sources.list"),
    "Dir::Etc::SourceParts": "/dev/null",
    "Dir::State::Lists": join(folder, "lists"),
    "Dir::State::status": "/dev/null",
    "Dir::Cache": folder,
    "Acquire::Languages": "none",
    "APT::Update::Error-Mode": "any",
  }).flatMap(([name, value]) => ["-o", `${name}=${value}`]);

  await run(folder, "apt-get", "-c", "apt.conf", ...options, "update");
  await run(folder, "apt-get", "-c", "apt.conf", ...options, "download", `nats-server/${suite}`);
  const packages = (await readdir(folder)).filter((name) => name.endsWith(".deb"));
  await run(folder, "dpkg-deb", "-x", ...packages, "package");
  return join(folder, "package/usr/sbin/nats-server");
}

/** The mirror that this host takes its own release from, as opposed to security updates and other vendors' packages. */
async function findMirror(): Promise<string> {
  const release = /^VERSION_CODENAME="?(\w+)/m.exec(readFileSync("/etc/os-release", "utf8"))?.[1];
  const suites = [release, "stable", "oldstable", "testing", "unstable", "sid"];
  const targets = await run("/", "apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)");
  const sources = targets.split("\n").map((line) => line.split(" "));
  const candidates = suites.flatMap((wanted) => sources.filter(([suite]) => suite === wanted).map(([, uri]) => uri));
  // Vendors name their suites after Debian's too, but seldom keep them in a top folder of that name.
  const mirror = candidates.find((uri) => /\/\/[^/]+\/debian\/$/.test(uri ?? "")) ?? candidates[0];
  if (!mirror) throw new Error("apt knows no Debian mirror");
  return mirror;
}

async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  const result = await execa(program, args, { cwd, reject: false, stdin: "ignore", timeout: 300_000 });
  if (!result.failed) return result.stdout;
  throw new Error(`${program}: ${/^E: (.*)/m.exec(result.stderr)?.[1] ?? result.shortMessage}`);
}

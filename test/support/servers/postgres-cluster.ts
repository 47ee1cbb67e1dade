import { randomUUID } from "node:crypto";
import { chownSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { findFreePort } from "../../../infra/local/ports.ts";
import { removeFolder, startTestServer, temporaryFolder, type TestServer } from "./test-server.ts";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";

/** A private cluster of the Postgres that this host has installed, with its default durability. `files` go in its data folder. */
export async function startPostgresCluster(files: Record<string, string> = {}): Promise<TestServer> {
  const programs = findPrograms();
  const user = await unprivilegedUser();
  const cwd = temporaryFolder("postgres");
  const password = randomUUID();
  try {
    writeFileSync(join(cwd, "password"), password);
    if (user) for (const path of [cwd, join(cwd, "password")]) chownSync(path, user.uid, user.gid);
    const options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"];
    await execa(join(programs, "initdb"), [...options, "--no-locale", "--no-sync", "data"], { cwd, ...user });
    for (const [name, text] of Object.entries(files)) {
      writeFileSync(join(cwd, "data", name), text, { mode: 0o600 });
      if (user) chownSync(join(cwd, "data", name), user.uid, user.gid);
    }
  } catch (error) {
    removeFolder(cwd);
    throw error;
  }

  const port = await findFreePort();
  const command = {
    program: join(programs, "postgres"),
    args: ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", "", "-c", "max_connections=300"],
    cwd,
    readyText: "ready to accept connections",
  };
  // Postgres takes SIGQUIT as a crash. After SIGKILL its backends would linger, and its shared memory stay for good.
  const options = { user, crashSignal: "SIGQUIT", stopSignal: "SIGINT" } as const;
  return startTestServer(`postgres://postgres:${password}@127.0.0.1:${port}/postgres`, { ...command, ...options });
}

function findPrograms(): string {
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS).sort((a, b) => +b - +a) : [];
  const folders = [
    ...versions.map((version) => join(DEBIAN_VERSIONS, version, "bin")),
    ...process.env.PATH!.split(":"),
  ];
  const found = folders.find((folder) => existsSync(join(folder, "initdb")));
  if (!found) throw new Error("Postgres is not installed. On Debian: apt-get install postgresql");
  return found;
}

/** Postgres refuses to run as root. */
async function unprivilegedUser() {
  if (process.getuid?.() !== 0) return undefined;
  const id = async (flag: string) => Number((await execa("id", [flag, "nobody"])).stdout);
  return { uid: await id("-u"), gid: await id("-g") };
}

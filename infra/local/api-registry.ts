import { hash, randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createOnce } from "../files/create-once.ts";
import type { Home } from "../home.ts";

/** How a client on this host finds an API process of a home. */
export interface ApiEntry {
  url: string;
  pid: number;
  /** True when a command started it, rather than a person or a service manager. */
  background: boolean;
  /** See `storesOf`. */
  stores?: Record<string, string>;
}

/** A digest of each store address that an environment sets. The addresses themselves hold passwords. */
export function storesOf(env: NodeJS.ProcessEnv): Record<string, string> {
  const stores: Record<string, string> = {};
  for (const name of ["STINT_NATS_URL", "STINT_DATABASE_URL"]) {
    if (env[name]) stores[name] = hash("sha256", env[name]).slice(0, 8);
  }
  return stores;
}

function folderOf(home: Home): string {
  const folder = join(home.servers, "api");
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** Returns the function that takes the entry away again. One that is left behind therefore marks a crash. */
export function registerApi(home: Home, entry: ApiEntry): () => void {
  for (const old of registeredApis(home)) if (!isAlive(old.pid)) forgetApi(home, old);
  const path = join(folderOf(home), `${entry.pid}.json`);
  writeFileSync(`${path}.new`, JSON.stringify(entry));
  renameSync(`${path}.new`, path);
  return () => forgetApi(home, entry);
}

function forgetApi(home: Home, { pid }: ApiEntry): void {
  rmSync(join(folderOf(home), `${pid}.json`), { force: true });
}

export function registeredApis(home: Home): ApiEntry[] {
  const folder = folderOf(home);
  return readdirSync(folder).flatMap((name) => {
    try {
      return name.endsWith(".json") ? [JSON.parse(readFileSync(join(folder, name), "utf8")) as ApiEntry] : [];
    } catch {
      // Its process has just left.
      return [];
    }
  });
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The token of whoever can read this home. */
export function ownerToken(home: Home): string {
  return createOnce(join(home.servers, "api-token"), `stint_${randomBytes(32).toString("base64url")}`);
}

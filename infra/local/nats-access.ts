import { randomBytes } from "node:crypto";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { NatsAccess } from "./nats-server.ts";
import { findFreePort, isPortFree } from "./ports.ts";

const FILE = "nats-access.json";

export function readNatsAccess(folder: string): NatsAccess | undefined {
  try {
    return JSON.parse(readFileSync(join(folder, FILE), "utf8")) as NatsAccess;
  } catch {
    // The store does not depend on the passwords, so a missing or damaged file is simply made anew.
    return undefined;
  }
}

/** Keeps the passwords, and the port unless another program took it, so that clients find their way back. */
export async function settleNatsAccess(folder: string): Promise<NatsAccess> {
  const known = readNatsAccess(folder);
  if (known && (await isPortFree(known.port))) return known;

  const password = (): string => randomBytes(24).toString("hex");
  const passwords = known?.passwords ?? { stint: password(), outside: password(), copier: password() };
  const access = { port: await findFreePort(), passwords };
  const path = join(folder, FILE);
  writeFileSync(`${path}.new`, JSON.stringify(access), { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
  return access;
}

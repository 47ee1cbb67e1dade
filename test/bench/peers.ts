import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { execa } from "execa";
import { cacheFolder } from "../../infra/home.ts";

const PEERS = {
  "@restatedev/restate-server": "1.8.1",
  "@restatedev/restate-sdk": "1.17.2",
  "@dbos-inc/dbos-sdk": "5.3.0",
};

/** Installs the peers outside the package, and gives their folder. Without install scripts, so without their telemetry. */
export async function installPeers() {
  const folder = join(cacheFolder, `bench-peers-${Object.values(PEERS).join("-")}`);
  if (existsSync(join(folder, "package-lock.json"))) return folder;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies: PEERS }));
  await execa("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd: folder });
  return folder;
}

export const requirePeer = (folder: string, name: keyof typeof PEERS) =>
  createRequire(join(folder, "package.json"))(name);

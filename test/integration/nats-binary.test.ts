import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join, relative } from "node:path";
import { execa } from "execa";
import { beforeEach, expect, test } from "vitest";
import { findNatsServer } from "../../infra/local/nats-binary.ts";
import { unpackRelease } from "../../infra/local/nats-from-release.ts";
import { silentLog } from "../../infra/log.ts";
import { onLoopback } from "../support/loopback.ts";
import { removeFolder, temporaryFolder } from "../support/servers/test-server.ts";

let root: string;
let cache: string;

beforeEach(() => {
  root = temporaryFolder("binary");
  cache = join(root, "cache");
  return () => removeFolder(root);
});

/** A program that does nothing but tell its version. */
function install(folder: string, version: string) {
  const path = join(root, folder, "nats-server");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\necho "nats-server: v${version}"\n`, { mode: 0o755 });
  return path;
}

const offline = () => Promise.reject(new Error("offline"));

const find = (env: NodeJS.ProcessEnv, source: (folder: string) => Promise<string> = offline) =>
  findNatsServer(silentLog, { env, cache, source });

/** The makers' download site, with one release whose archive matches its checksum or does not. */
async function releaseSite({ isTampered = false } = {}) {
  const name = `nats-server-v2.10.27-${process.platform}-${process.arch.replace("x64", "amd64")}`;
  install(name, "2.10.27");
  const { stdout: archive } = await execa("tar", ["-czf", "-", name], { cwd: root, encoding: "buffer" });
  const checksum = createHash("sha256").update(archive).digest("hex");
  const files: Record<string, string | Uint8Array> = {
    "/v2.10.27/SHA256SUMS": `${"0".repeat(64)}  another.zip\n${checksum}  ${name}.tar.gz\n`,
    [`/v2.10.27/${name}.tar.gz`]: isTampered ? Buffer.concat([archive, Buffer.alloc(1)]) : archive,
  };
  const { url } = await onLoopback(createServer((request, response) => response.end(files[request.url!])));
  return (folder: string) => unpackRelease(folder, url);
}

test("looks at STINT_NATS_SERVER, then PATH, then the cache, passing over what is too old", async () => {
  const [chosen, old, recent] = [install("chosen", "2.10.23"), install("old", "2.9.10"), install("recent", "2.15.1")];
  const cached = install("cache", "2.10.27");
  const PATH = `${dirname(old)}:${dirname(recent)}`;

  expect(await find({ STINT_NATS_SERVER: chosen, PATH })).toBe(chosen);
  expect(await find({ PATH })).toBe(recent);
  expect(await find({ PATH: dirname(old) })).toBe(cached);
  expect(await find({ PATH: relative(".", dirname(recent)) })).toBe(cached);
});

test("refuses a chosen program that is too old or missing, rather than use another", async () => {
  install("cache", "2.10.27");
  await expect(find({ STINT_NATS_SERVER: install("old", "2.9.10") })).rejects.toThrow("which is version 2.9.10");
  await expect(find({ STINT_NATS_SERVER: join(root, "none") })).rejects.toThrow("does not run as nats-server");
});

test("fetches the release into the cache, however many do so at the same time", async () => {
  const site = await releaseSite();
  const cached = join(cache, "nats-server");

  expect(await Promise.all([find({}, site), find({}, site), find({}, site)])).toEqual([cached, cached, cached]);
  expect(readdirSync(cache)).toEqual(["nats-server"]);
  expect(await find({})).toBe(cached);
});

test("keeps nothing of an archive that fails its checksum", async () => {
  await expect(find({}, await releaseSite({ isTampered: true }))).rejects.toThrow(
    "does not match its published checksum",
  );
  expect(readdirSync(cache)).toEqual([]);
});

test("says what to do when nothing can be fetched", async () => {
  await expect(find({})).rejects.toThrow(
    "Cannot fetch nats-server (offline). Install version 2.10.23 or later on PATH, or name one in STINT_NATS_SERVER.",
  );
});

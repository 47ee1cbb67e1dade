import { randomUUID } from "node:crypto";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { cacheFolder } from "../../../infra/home.ts";
import { PGLITE_DATA, pgliteCommand, pgliteUrl } from "../../../infra/local/pglite-server.ts";
import { spawnServer } from "../../../infra/local/server-process.ts";
import { removeFolder, startTestServer, temporaryFolder, type TestServer } from "./test-server.ts";

export type TestDatabase = Pick<TestServer, "url" | "stop">;

/** An empty database: a new one on the server that `STINT_TEST_DATABASE_URL` names, or else a private PGlite. */
export async function startPostgres(): Promise<TestDatabase> {
  const serverUrl = process.env.STINT_TEST_DATABASE_URL;
  return serverUrl ? createDatabase(serverUrl) : startPglite();
}

export async function startPglite(): Promise<TestServer> {
  const folder = temporaryFolder("pglite");
  await seedPglite(folder);
  return startTestServer(pgliteUrl(folder), pgliteCommand(folder));
}

/** Gives a folder, such as a home's `servers`, an empty PGlite database, which spares it the slow first start. */
export async function seedPglite(folder: string): Promise<void> {
  cpSync(await pgliteTemplate(), join(folder, PGLITE_DATA), { recursive: true });
}

/** An empty database, made once for each version of PGlite. */
export async function pgliteTemplate(): Promise<string> {
  const manifest = new URL("../../../node_modules/@electric-sql/pglite/package.json", import.meta.url);
  const template = join(cacheFolder, `test-pglite-${JSON.parse(readFileSync(manifest, "utf8")).version}`);
  if (existsSync(template)) return template;

  mkdirSync(cacheFolder, { recursive: true });
  const draft = mkdtempSync(`${template}-`);
  try {
    const server = spawnServer(pgliteCommand(draft));
    await server.ready;
    await server.stop();
    renameSync(join(draft, PGLITE_DATA), template);
  } catch (error) {
    // Another test run may have made it meanwhile.
    if (!existsSync(template)) throw error;
  } finally {
    removeFolder(draft);
  }
  return template;
}

export async function createDatabase(serverUrl: string): Promise<TestDatabase> {
  const administer = async (statement: string) => {
    const client = new pg.Client(serverUrl);
    await client.connect();
    await client.query(statement).finally(() => client.end());
  };
  const name = `stint_test_${randomUUID().replaceAll("-", "")}`;
  await administer(`create database ${name}`);
  const url = new URL(serverUrl);
  url.pathname = name;
  return { url: url.href, stop: () => administer(`drop database if exists ${name} with (force)`) };
}

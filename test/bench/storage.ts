import { execa } from "execa";
import pg from "pg";

export async function folderBytes(folder: string) {
  // A file may vanish while it is counted.
  return 1024 * Number.parseInt((await execa("du", ["-sk", folder], { reject: false })).stdout);
}

export async function databaseBytes(url: string) {
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client
    .query("select pg_database_size(current_database()) as bytes")
    .finally(() => client.end());
  return Number(rows[0].bytes);
}

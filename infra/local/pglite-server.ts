import { createRequire } from "node:module";
import type { ServerCommand } from "./server-process.ts";

export const PGLITE_DATA = "pglite";
export const PGLITE_READY = "PGlite is ready";
/** The name that Postgres clients look for in a socket folder. */
export const PGLITE_SOCKET = ".s.PGSQL.5432";

export function pgliteCommand(folder: string): ServerCommand {
  const main = createRequire(import.meta.url).resolve("#dist/infra/local/pglite-main.js");
  return { program: process.execPath, args: [main], cwd: folder, readyText: PGLITE_READY };
}

export function pgliteUrl(folder: string): string {
  return `postgres://postgres@localhost/postgres?host=${encodeURIComponent(folder)}&port=5432&sslmode=disable&pglite=true`;
}

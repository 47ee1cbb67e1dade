import { createInterface } from "node:readline/promises";
import { text as readAll } from "node:stream/consumers";
import { StintError } from "../../../schemas/errors.ts";

/** From a pipe, or typed unseen. It is never an argument, which the shell's history and `ps` would show. */
export async function readSecret(what: string): Promise<string> {
  const secret = process.stdin.isTTY ? await readUnseen(what) : (await readAll(process.stdin)).replace(/\r?\n$/, "");
  if (secret.trim()) return secret;
  throw new StintError("invalid", "secret_missing", `Nothing was stored. Type ${what}, or pipe it to standard input.`);
}

async function readUnseen(what: string): Promise<string> {
  // As a terminal with no output, it takes the keys and echoes none. Ctrl-C and Ctrl-D close it.
  const lines = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`Enter ${what} (it is not shown): `);
  try {
    for await (const line of lines) return line;
    return "";
  } finally {
    lines.close();
    process.stderr.write("\n");
  }
}

import { hkdfSync, randomBytes, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { StintError } from "../../schemas/errors.ts";

const KEY_BYTES = 32;
const MIN_CHARS = 32;

/** A link cannot replace a file, so of several processes that start at once, all end up with the first one's key. */
async function createKeyFile(path: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  try {
    await writeFile(draft, `${randomBytes(KEY_BYTES).toString("base64")}\n`, { mode: 0o600, flush: true });
    await link(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    await rm(draft, { force: true });
  }
}

function deriveKey(text: string, origin: string): Buffer {
  if (text.length < MIN_CHARS) {
    const message = `${origin} holds fewer than ${MIN_CHARS} characters. Put the output of \`openssl rand -base64 32\` there.`;
    throw new StintError("invalid", "weak_secret_key", message);
  }
  return Buffer.from(hkdfSync("sha256", text, "", "stint credentials", KEY_BYTES));
}

/** The key of the encrypted store: STINT_SECRET_KEY, else the file in `home`, whose text also serves as that variable. */
export async function loadSecretKey(home: string, env: NodeJS.ProcessEnv): Promise<Buffer> {
  const given = env.STINT_SECRET_KEY?.trim();
  if (given) return deriveKey(given, "STINT_SECRET_KEY");
  const path = join(home, "secret.key");
  if (!existsSync(path)) await createKeyFile(path);
  return deriveKey((await readFile(path, "utf8")).trim(), path);
}

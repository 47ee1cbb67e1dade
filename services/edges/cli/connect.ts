import { type ApiEntry, isAlive, ownerToken, registeredApis } from "../../../infra/api-registry.ts";
import { type Home, openHome } from "../../../infra/home.ts";
import { version } from "../../../infra/version.ts";
import { StintError } from "../../../schemas/errors.ts";
import { type Endpoint, StintClient } from "../client/client.ts";
import { say } from "./output.ts";

const GREETING_MS = 10_000;

/** The server at STINT_URL, else this home's. When none runs there, one is started in the background. */
export async function connect(): Promise<StintClient> {
  const { STINT_URL: url, STINT_TOKEN: token } = process.env;
  if (url) return greet(new StintClient({ url, token: token || missingToken() }));
  const home = openHome();
  const { url: found } = (await runningApi(home)) ?? (await startInBackground(home));
  return new StintClient({ url: found, token: ownerToken(home), relocate: () => relocate(home) });
}

/** A process id can be given out again, so only an answer shows that the entry is still true. */
export async function runningApi(home: Home): Promise<ApiEntry | undefined> {
  for (const entry of registeredApis(home).filter(({ pid }) => isAlive(pid))) {
    const client = new StintClient({ url: entry.url, token: ownerToken(home) });
    if (await greet(client).catch(() => undefined)) return entry;
  }
  return undefined;
}

async function greet(client: StintClient): Promise<StintClient> {
  const server = await client.call("GET /v1/server", {}, AbortSignal.timeout(GREETING_MS));
  if (server.version !== version) {
    say(`The server is Stint ${server.version} and this command is ${version}. Restart the server: stint down`);
  }
  return client;
}

/** A background server that crashed is started again. One that was shut down is waited for. */
async function relocate(home: Home): Promise<Endpoint | undefined> {
  const hasCrashed = registeredApis(home).some(({ pid, background }) => background && !isAlive(pid));
  const entry = (await runningApi(home)) ?? (hasCrashed ? await startInBackground(home) : undefined);
  return entry && { url: entry.url, token: ownerToken(home) };
}

async function startInBackground(home: Home): Promise<ApiEntry> {
  const { startBackgroundServer } = await import("./background.ts");
  return startBackgroundServer(home, () => runningApi(home));
}

function missingToken(): never {
  const message = "STINT_URL is set without STINT_TOKEN. Run stint env on the server to get both.";
  throw new StintError("invalid", "token_missing", message);
}

import { type Home, openHome } from "../../../infra/home.ts";
import { type ApiEntry, isAlive, ownerToken, registeredApis, storesOf } from "../../../infra/local/api-registry.ts";
import { version } from "../../../infra/version.ts";
import { StintError } from "../../../schemas/errors.ts";
import { StintClient } from "../client/client.ts";
import type { Endpoint } from "../client/http.ts";
import { say } from "./output.ts";

const GREETING_MS = 10_000;

export interface RunningApi extends ApiEntry {
  version: string;
}

/** The server at STINT_URL, else this home's. When none runs there, one is started in the background. */
export async function connect(): Promise<StintClient> {
  const url = process.env.STINT_URL?.trim();
  const onOutage = (): void => say("Lost the server. Waiting for it to come back; nothing that it stored is lost.");
  if (url) {
    const client = new StintClient({ url, token: givenToken(), onOutage });
    noteVersion((await greet(client)).version, "Use the same version on both sides.");
    return client;
  }

  const home = openHome();
  const api = (await runningApi(home)) ?? (await startInBackground(home));
  noteVersion(api.version, "Restart the server: stint down");
  refuseOtherStores(api);
  return new StintClient({ url: api.url, token: ownerToken(home), onOutage, relocate: () => relocate(home, api) });
}

/** A process id can be given out again, so only an answer shows that the entry is still true. */
export async function runningApi(home: Home): Promise<RunningApi | undefined> {
  for (const entry of registeredApis(home).filter(({ pid }) => isAlive(pid))) {
    const server = await greet(new StintClient({ url: entry.url, token: ownerToken(home) })).catch(() => undefined);
    if (server) return { ...entry, version: server.version };
  }
  return undefined;
}

function greet(client: StintClient): Promise<{ version: string }> {
  return client.call("GET /v1/server", {}, AbortSignal.timeout(GREETING_MS));
}

function noteVersion(serverVersion: string, remedy: string): void {
  if (serverVersion !== version) say(`The server is Stint ${serverVersion} and this command is ${version}. ${remedy}`);
}

/** Going on would put the work into another store than the one that the caller named. */
function refuseOtherStores({ stores, background }: ApiEntry): void {
  const [other] = Object.entries(storesOf(process.env)).find(([name, digest]) => stores?.[name] !== digest) ?? [];
  if (!other || !background) return;
  const message = `The background server was not started with this ${other}. Run stint down and try again, or unset it.`;
  throw new StintError("invalid", "other_store", message);
}

/** A background server that crashed is started again, on the same stores. One that was shut down is waited for. */
async function relocate(home: Home, lost: ApiEntry): Promise<Endpoint | undefined> {
  const hasCrashed = registeredApis(home).some(({ pid, background }) => background && !isAlive(pid));
  const knowsStores = Object.keys(lost.stores ?? {}).every((name) => process.env[name]);
  const entry = (await runningApi(home)) ?? (hasCrashed && knowsStores ? await startInBackground(home) : undefined);
  return entry && { url: entry.url, token: ownerToken(home) };
}

async function startInBackground(home: Home): Promise<RunningApi> {
  const { startBackgroundServer } = await import("./background.ts");
  return startBackgroundServer(home, () => runningApi(home));
}

function givenToken(): string {
  const token = process.env.STINT_TOKEN?.trim() ?? "";
  if (/^[!-~]+$/.test(token)) return token;
  const message = "STINT_URL is set, and STINT_TOKEN holds no token. Run stint env on the server to get both.";
  throw new StintError("invalid", "token_missing", message);
}

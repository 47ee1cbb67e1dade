import { createPrivateKey } from "node:crypto";
import type { CodeHostCredential, CodeHostKind } from "../../schemas/code-host.ts";
import { StintError } from "../../schemas/errors.ts";
import type { Vault } from "./vault.ts";

const NAME = "code-hosts";
/** How long another process may go on with what was changed. */
const TRUSTED_MS = 5000;
const RUN_BY_GITHUB = /^https:\/\/(github|[\w-]+\.ghe)\.com$/;

export type CodeHost<Kind extends CodeHostKind = CodeHostKind> = Extract<CodeHostCredential, { kind: Kind }> & {
  apiUrl: string;
};

/** The GitHub Apps and fallback tokens of the whole server. Each is kept with the only URLs that it is sent to. */
export class CodeHosts {
  readonly #vault: Vault;
  #known: { hosts: CodeHost[]; atMs: number } | undefined;

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  async list(): Promise<CodeHost[]> {
    const hosts = ((await this.#vault.get(NAME))?.value ?? []) as CodeHost[];
    this.#known = { hosts, atMs: performance.now() };
    return hosts;
  }

  /** For runs, so that they do not each cost a request. */
  async recent(): Promise<CodeHost[]> {
    return this.#known && performance.now() - this.#known.atMs < TRUSTED_MS ? this.#known.hosts : this.list();
  }

  async put(given: CodeHostCredential): Promise<CodeHost> {
    const url = normalised(given.url);
    const usualApi = RUN_BY_GITHUB.test(url) ? url.replace("//", "//api.") : `${url}/api/v3`;
    const host = { ...given, url, apiUrl: normalised(given.apiUrl ?? usualApi) };
    if (host.kind === "app") checkKey(host.privateKey);
    await this.#change((hosts) => [...hosts.filter((each) => each.kind !== host.kind || each.url !== url), host]);
    return host;
  }

  async delete(kind: CodeHostKind, url?: string): Promise<CodeHost> {
    const matches = (each: CodeHost): boolean => each.kind === kind && (!url || each.url === normalised(url));
    const [host, ...others] = (await this.list()).filter(matches);
    if (!host)
      throw new StintError("notFound", "credential_not_found", `No such ${kind} is stored. See stint auth ls.`);
    if (others.length > 0)
      throw new StintError("invalid", "code_host_ambiguous", "Several code hosts have one. Say which with --url.");
    await this.#change((hosts) => hosts.filter((each) => !matches(each)));
    return host;
  }

  async #change(change: (hosts: CodeHost[]) => CodeHost[]): Promise<void> {
    for (let isStored = false; !isStored;) {
      const entry = await this.#vault.get(NAME);
      if (entry) isStored = await this.#vault.replace(NAME, change(entry.value as CodeHost[]), entry.revision);
      else await this.#vault.getOrPut(NAME, () => []);
    }
    await this.list();
  }
}

const normalised = (url: string): string => new URL(url).href.replace(/\/+$/, "");

function checkKey(pem: string): void {
  let type: string | undefined;
  try {
    type = createPrivateKey(pem).asymmetricKeyType;
  } catch {
    // OpenSSL's own words help nobody.
  }
  if (type === "rsa") return;
  const message = "That is no RSA private key. Give the whole .pem file from the app's settings on GitHub.";
  throw new StintError("invalid", "invalid_credential", message);
}

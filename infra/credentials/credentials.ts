import type { KV } from "@nats-io/kv";
import {
  BaseUrl,
  CallerCredentials,
  CredentialSource,
  type HostCredential,
  type ModelCredential,
  Provider,
  type ProviderAccess,
  Token,
} from "../../schemas/credentials.ts";
import { StintError } from "../../schemas/errors.ts";
import { Id } from "../../schemas/names.ts";
import { callerCredentials, PROVIDER_VARIABLES } from "../../schemas/provider-variables.ts";
import { endpointUrl, splitModelName } from "../models/endpoint.ts";
import { MIN_KEY_CHARS } from "../models/failure.ts";
import { checked } from "./checked.ts";
import { CodeHosts } from "./code-hosts.ts";
import { HostCredentials } from "./host-credentials.ts";
import { Leases } from "./leases.ts";
import { loadSecretKey } from "./secret-key.ts";
import { Tokens } from "./tokens.ts";
import { Vault, WrongSecretKey } from "./vault.ts";
import { WorkspaceSecrets } from "./workspace-secrets.ts";

const DEFAULT_MODELS = { anthropic: "anthropic/claude-sonnet-4-5", openai: "openai/gpt-5.4" };

const PLACES = { adapter: "the agent's model_access", caller: "your environment", server: "the server's environment" };

export interface CredentialRequest {
  model: string;
  /** What `keepCaller` returned. */
  credentialRef?: string;
  /** The caller's keys themselves, before they are kept. */
  caller?: CallerCredentials;
  override?: ProviderAccess;
}

type Given = Pick<CredentialRequest, "caller" | "override">;

const callerName = (ref: string): string => `caller.${Id.parse(ref)}`;

function secretsIn(held: HostCredential | ProviderAccess | undefined): (string | undefined)[] {
  return held && "accessToken" in held ? [held.accessToken, held.refreshToken] : [held?.apiKey];
}

function missingKey(provider: Provider, baseUrl: string | undefined): StintError {
  const { apiKey, baseUrl: urlVariable } = PROVIDER_VARIABLES[provider];
  const message = baseUrl
    ? `There is no key for ${baseUrl}, and a key goes only to the endpoint that it was given for. Set ${apiKey} beside ${urlVariable}.`
    : `There is no key for ${provider}/ models. Set ${apiKey}, or store one with \`stint auth\`.`;
  return new StintError("invalid", "missing_key", message);
}

export function defaultModelAt(provider: Provider, baseUrl: string | undefined): string {
  const url = endpointUrl(provider, baseUrl);
  if (provider === "anthropic" || url === endpointUrl(provider, undefined)) return DEFAULT_MODELS[provider];
  const message = `Stint cannot tell which model to use at ${url}. Name it with --model openai/ID, or in stint.yaml.`;
  throw new StintError("invalid", "missing_model", message);
}

/** Every secret that Stint holds, and the rules for which one serves a model. */
export class Credentials {
  readonly host: HostCredentials;
  readonly secrets: WorkspaceSecrets;
  readonly tokens: Tokens;
  readonly codeHosts: CodeHosts;
  readonly leases: Leases;
  readonly #vault: Vault;
  readonly #server: CallerCredentials;

  /** `env` is the server's environment. The bucket must not serve reads from a replica that may lag. */
  static async open({ bucket, home, env }: { bucket: KV; home: string; env: NodeJS.ProcessEnv }): Promise<Credentials> {
    return new Credentials(new Vault(bucket, await loadSecretKey(home, env)), callerCredentials(env));
  }

  private constructor(vault: Vault, server: CallerCredentials) {
    this.host = new HostCredentials(vault);
    this.secrets = new WorkspaceSecrets(vault);
    this.tokens = new Tokens(vault);
    this.codeHosts = new CodeHosts(vault);
    this.leases = new Leases(vault);
    this.#vault = vault;
    this.#server = server;
  }

  /** Returns the reference to record, which is undefined when the caller sent nothing to keep. */
  async keepCaller(ref: string, caller: CallerCredentials): Promise<string | undefined> {
    if (Object.keys(caller).length === 0) return undefined;
    await this.#vault.put(callerName(ref), caller);
    return ref;
  }

  /** Gives other work a key that it can forget by itself. Undefined when the original is gone. */
  async copyCaller(from: string, to: string): Promise<string | undefined> {
    return this.keepCaller(to, (await this.#readCaller(from)) ?? {});
  }

  async forgetCaller(ref: string): Promise<void> {
    await this.#vault.delete(callerName(ref));
  }

  /**
   * The first source that says anything about the provider decides the endpoint.
   * The key comes from the first source that has one for that same endpoint.
   */
  async resolve({ model, credentialRef, caller, override }: CredentialRequest): Promise<ModelCredential> {
    const { provider } = splitModelName(model);
    const given = { override, caller: credentialRef ? await this.#keptCaller(credentialRef) : caller };
    let first: ModelCredential | undefined;
    for (const source of CredentialSource.options) {
      const offer = await this.#offer(source, provider, given);
      if (!offer) continue;
      first ??= offer.credential;
      const sameEndpoint = endpointUrl(provider, offer.credential.baseUrl) === endpointUrl(provider, first.baseUrl);
      if (offer.hasKey && sameEndpoint) return { ...offer.credential, baseUrl: first.baseUrl };
    }
    if (first && provider === "openai") return first;
    throw missingKey(provider, first?.baseUrl);
  }

  /** Checks that a run could reach `model`. With none named, picks one that the nearest key serves. */
  async chooseModel(
    model: string | undefined,
    access: Pick<CredentialRequest, "caller" | "credentialRef" | "override"> = {},
  ): Promise<string> {
    const caller = access.credentialRef ? await this.#keptCaller(access.credentialRef) : (access.caller ?? {});
    const chosen = model ?? (await this.#defaultModel(caller));
    await this.resolve({ model: chosen, caller, override: access.override });
    return chosen;
  }

  /** The provider keys and tokens within a run's reach, to hide in its output. The longest come first. */
  async secretValues(credentialRef?: string): Promise<string[]> {
    // What this host cannot decrypt it cannot leak.
    const unlessLocked = (error: unknown): undefined => {
      if (!(error instanceof WrongSecretKey)) throw error;
    };
    const [kept, ...stored] = await Promise.all([
      credentialRef ? this.#readCaller(credentialRef).catch(unlessLocked) : undefined,
      ...Provider.options.map((provider) => this.host.get(provider).catch(unlessLocked)),
    ]);
    const values = [...Object.values(kept ?? {}), ...stored, ...Object.values(this.#server)].flatMap(secretsIn);
    const keys = values.filter((value) => value !== undefined).filter(({ length }) => length >= MIN_KEY_CHARS);
    return [...new Set(keys)].sort((a, b) => b.length - a.length);
  }

  async #readCaller(ref: string): Promise<CallerCredentials | undefined> {
    const entry = await this.#vault.get(callerName(ref));
    return entry && CallerCredentials.parse(entry.value);
  }

  /** Going on without the caller's keys would send the work to an endpoint, and the bill to a key, that nobody chose. */
  async #keptCaller(ref: string): Promise<CallerCredentials> {
    const caller = await this.#readCaller(ref);
    if (caller) return caller;
    throw new StintError(
      "notFound",
      "caller_key_gone",
      "The key that this run came with is no longer kept. Start it again.",
    );
  }

  async #offer(
    source: CredentialSource,
    provider: Provider,
    { caller, override }: Given,
  ): Promise<{ credential: ModelCredential; hasKey: boolean } | undefined> {
    const offerKey = (apiKey?: string, baseUrl?: string): { credential: ModelCredential; hasKey: boolean } => ({
      credential: { source, type: "apiKey", baseUrl, secret: () => Promise.resolve(apiKey) },
      hasKey: apiKey !== undefined,
    });
    if (source === "store") {
      const stored = await this.host.get(provider);
      if (stored?.type !== "oauth") return stored && offerKey(stored.apiKey, stored.baseUrl);
      const { type, baseUrl } = stored;
      return {
        credential: { source, type, baseUrl, secret: () => this.#accessToken(provider, baseUrl) },
        hasKey: true,
      };
    }
    const access = { adapter: override, caller: caller?.[provider], server: this.#server[provider] }[source];
    if (!access?.apiKey && !access?.baseUrl) return undefined;
    const variables = PROVIDER_VARIABLES[provider];
    return offerKey(
      checked(Token.optional(), access.apiKey || undefined, `${variables.apiKey} in ${PLACES[source]}`),
      checked(BaseUrl.optional(), access.baseUrl || undefined, `${variables.baseUrl} in ${PLACES[source]}`),
    );
  }

  async #accessToken(provider: Provider, baseUrl: string | undefined): Promise<string> {
    const stored = await this.host.getFresh(provider);
    if (stored?.type === "oauth" && stored.baseUrl === baseUrl) return stored.accessToken;
    const message = `The stored sign-in for ${provider} was removed or changed during the run. Start the run again.`;
    throw new StintError("conflict", "credential_changed", message);
  }

  async #defaultModel(caller: CallerCredentials): Promise<string> {
    for (const source of CredentialSource.options) {
      for (const provider of Provider.options) {
        const offer = await this.#offer(source, provider, { caller });
        if (offer) return defaultModelAt(provider, offer.credential.baseUrl);
      }
    }
    const message =
      "There is no model key. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, store one with `stint auth`, " +
      "or set OPENAI_BASE_URL for a local model.";
    throw new StintError("invalid", "missing_key", message);
  }
}

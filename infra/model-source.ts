import { type CallerCredentials, type ModelCredential, Provider, type ProviderAccess } from "../schemas/credentials.ts";
import type { Model } from "../schemas/model.ts";
import type { RunRequest } from "../schemas/run.ts";
import type { RunSettings } from "../schemas/settings/agent.ts";
import { NO_USAGE } from "../schemas/usage.ts";
import { type Credentials, defaultModelAt } from "./credentials/credentials.ts";
import { splitModelName } from "./models/endpoint.ts";
import { createModel } from "./models/model.ts";
import { hasPrice } from "./models/price.ts";
import { ASSUMED_WINDOW_TOKENS, findWindow } from "./models/window.ts";
import type { Blobs } from "./nats/blobs.ts";
import type { Outages } from "./nats/outages.ts";

export interface OpenModel {
  model: Model;
  windowTokens: number;
  credentialSource: string;
  /** Absent for a program's own model object. */
  credential?: ModelCredential;
  notice?: string;
}

interface Access {
  workspace: string;
  /** A caller's keys, as they were sent or as they are kept. */
  caller?: CallerCredentials;
  credentialRef?: string;
  /** The agent's `model_access`. */
  ownAccess?: RunSettings["model_access"];
}

interface Parts {
  credentials: Credentials;
  blobs: Blobs;
  outages: Outages;
  /** A program's own model objects, by name. They need no credential. */
  own: ReadonlyMap<string, Model>;
}

/** Turns a model's name into something to call. */
export class ModelSource {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Checks that a run could reach the model, and picks one when none is named. */
  async choose(given: string | undefined, access: Access): Promise<string> {
    const { own, credentials, outages } = this.#parts;
    const provider = Provider.options.find((each) => access.ownAccess?.[each]);
    const name = given ?? (provider && defaultModelAt(provider, access.ownAccess?.[provider]?.base_url));
    if (name && own.has(name)) return name;
    return outages.waitOut(async () =>
      credentials.chooseModel(name, { ...access, override: name ? await this.#override(name, access) : undefined }),
    );
  }

  async isPriced(settings: RunSettings, access: Access): Promise<boolean> {
    const model = this.#parts.own.get(settings.model);
    if (model) return model.costCents(NO_USAGE) !== null;
    return hasPrice(settings, await this.#resolve(settings.model, access));
  }

  /** A run that has started gives the window that it recorded, and the endpoint is not asked again. */
  async open({ workspace, settings, credentialRef }: RunRequest, knownWindowTokens?: number): Promise<OpenModel> {
    const { own, blobs } = this.#parts;
    const ownModel = own.get(settings.model);
    if (ownModel) {
      return { model: ownModel, windowTokens: settings.ctx_window ?? ASSUMED_WINDOW_TOKENS, credentialSource: "none" };
    }
    const credential = await this.#resolve(settings.model, {
      workspace,
      credentialRef,
      ownAccess: settings.model_access,
    });
    const window = knownWindowTokens ? { windowTokens: knownWindowTokens } : await findWindow({ settings, credential });
    const readBlob = (name: string): Promise<Uint8Array> => blobs.get(name);
    const model = await createModel({ settings, credential, readBlob, windowTokens: window.windowTokens });
    return { ...window, model, credential, credentialSource: credential.source };
  }

  #resolve(model: string, access: Access): Promise<ModelCredential> {
    const { credentials, outages } = this.#parts;
    return outages.waitOut(async () =>
      credentials.resolve({ ...access, model, override: await this.#override(model, access) }),
    );
  }

  async #override(model: string, { workspace, ownAccess }: Access): Promise<ProviderAccess | undefined> {
    if (!ownAccess) return undefined;
    const { secret, base_url: baseUrl } = ownAccess[splitModelName(model).provider] ?? {};
    const [apiKey] = Object.values(await this.#parts.credentials.secrets.get(workspace, secret ? [secret] : []));
    return { apiKey, baseUrl };
  }
}

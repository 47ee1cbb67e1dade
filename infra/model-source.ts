import type { CallerCredentials, ModelCredential } from "../schemas/credentials.ts";
import type { Model } from "../schemas/model.ts";
import type { RunTerms } from "../schemas/run.ts";
import type { RunSettings } from "../schemas/settings/agent.ts";
import type { Credentials } from "./credentials/credentials.ts";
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

/** A caller's keys, as they were sent or as they are kept. */
type Access = { caller?: CallerCredentials; credentialRef?: string };

const NO_USAGE = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, estimated: false };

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
  async choose(name: string | undefined, access: Access): Promise<string> {
    const { own, credentials, outages } = this.#parts;
    return name && own.has(name) ? name : outages.waitOut(() => credentials.chooseModel(name, access));
  }

  async isPriced(settings: RunSettings, access: Access): Promise<boolean> {
    const { own, credentials, outages } = this.#parts;
    const model = own.get(settings.model);
    if (model) return model.costCents(NO_USAGE) !== null;
    return hasPrice(settings, await outages.waitOut(() => credentials.resolve({ model: settings.model, ...access })));
  }

  /** A run that has started gives the window that it recorded, and the endpoint is not asked again. */
  async open({ settings, credentialRef }: RunTerms, knownWindowTokens?: number): Promise<OpenModel> {
    const { own, credentials, blobs, outages } = this.#parts;
    const ownModel = own.get(settings.model);
    if (ownModel) {
      return { model: ownModel, windowTokens: settings.ctx_window ?? ASSUMED_WINDOW_TOKENS, credentialSource: "none" };
    }
    const credential = await outages.waitOut(() => credentials.resolve({ model: settings.model, credentialRef }));
    const window = knownWindowTokens ? { windowTokens: knownWindowTokens } : await findWindow({ settings, credential });
    const readBlob = (name: string): Promise<Uint8Array> => blobs.get(name);
    const model = await createModel({ settings, credential, readBlob, windowTokens: window.windowTokens });
    return { ...window, model, credential, credentialSource: credential.source };
  }
}

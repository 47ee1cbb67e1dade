import type { LanguageModelV4, LanguageModelV4CallOptions, LanguageModelV4Prompt } from "@ai-sdk/provider";
import type { ModelCredential } from "../../schemas/credentials.ts";
import type { RunSettings } from "../../schemas/settings/agent.ts";

export interface DialectOptions {
  /** The model's name without its provider. */
  id: string;
  url: string;
  settings: RunSettings;
  windowTokens: number;
}

/** All that differs between the providers' APIs. */
export interface Dialect {
  /** Holds no secret and no state, so runs may share it. */
  createClient(id: string, url: string, fetch?: typeof globalThis.fetch): LanguageModelV4;
  callOptions(options: DialectOptions): Pick<LanguageModelV4CallOptions, "maxOutputTokens" | "providerOptions">;
  /** An undefined value removes the client's own header. */
  authHeaders(type: ModelCredential["type"], secret: string | undefined): Record<string, string | undefined>;
  /** Changes a newly built prompt in place. */
  adaptPrompt?(prompt: LanguageModelV4Prompt): void;
  toolOptions?: { strict: boolean };
  maxImageBytes: number;
}

/** Keeps a client from looking for a key in this process's environment. `authHeaders` replaces it. */
export const PLACEHOLDER_KEY = "unset";

export function bearer(secret: string | undefined): { authorization: string | undefined } {
  return { authorization: secret && `Bearer ${secret}` };
}

import { LRUCache } from "lru-cache";
import type { ModelCredential } from "../../schemas/credentials.ts";
import type { RunSettings } from "../../schemas/settings/agent.ts";
import { findInCatalogue } from "./catalogue.ts";
import { endpointUrl, splitModelName } from "./endpoint.ts";
import { askForWindow, type ContextWindow } from "./reported-window.ts";

export const ASSUMED_WINDOW_TOKENS = 1_000_000;

/** Kept only briefly, because people restart a local server to give it a larger window. */
const answers = new LRUCache<string, Promise<ContextWindow | undefined>>({ max: 100, ttl: 60_000 });

function askOnce(url: string, id: string, credential: ModelCredential): Promise<ContextWindow | undefined> {
  const key = `${url} ${id}`;
  const known = answers.get(key);
  if (known) return known;
  const answer = askForWindow(url, id, credential).catch(() => {
    answers.delete(key);
    return undefined;
  });
  answers.set(key, answer);
  return answer;
}

/** The setting, else what the endpoint reports, else the catalogue, else a guess with a notice. */
export async function findWindow(options: {
  settings: Pick<RunSettings, "model" | "ctx_window">;
  credential: ModelCredential;
}): Promise<ContextWindow> {
  const { settings, credential } = options;
  if (settings.ctx_window) return { windowTokens: settings.ctx_window };

  const { provider, id } = splitModelName(settings.model);
  const listed = findInCatalogue(settings.model, credential.baseUrl);
  // Local servers are often given an OpenAI model's name, to please clients that know no other.
  const trustCatalogue = listed?.windowTokens && (listed.hosted || provider === "anthropic");
  if (credential.baseUrl && !trustCatalogue) {
    const reported = await askOnce(endpointUrl(provider, credential.baseUrl), id, credential);
    if (reported) return reported;
  }
  if (listed?.windowTokens) return { windowTokens: listed.windowTokens };
  return {
    windowTokens: ASSUMED_WINDOW_TOKENS,
    notice: `The window of ${settings.model} is unknown, so 1,000,000 tokens are assumed. Set ctx_window to its real size.`,
  };
}

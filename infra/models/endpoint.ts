import { Provider } from "../../schemas/credentials.ts";
import { StintError } from "../../schemas/errors.ts";

const OWN_ENDPOINTS = { anthropic: "https://api.anthropic.com/v1", openai: "https://api.openai.com/v1" };

export function splitModelName(model: string): { provider: Provider; id: string } {
  const [prefix, ...rest] = model.split("/");
  const provider = Provider.safeParse(prefix).data;
  const id = rest.join("/");
  if (provider && id) return { provider, id };
  throw new StintError(
    "invalid",
    "unknown_provider",
    `The model ${JSON.stringify(model)} names no known provider. Use anthropic/ID or openai/ID; ` +
      "for Ollama, vLLM or OpenRouter, use openai/ID and set OPENAI_BASE_URL.",
  );
}

/** The URL that request paths are added to. Two spellings of one endpoint give the same. */
export function endpointUrl(provider: Provider, baseUrl: string | undefined): string {
  if (baseUrl === undefined) return OWN_ENDPOINTS[provider];
  const url = new URL(baseUrl).href.replace(/\/$/, "");
  // Anthropic's own clients add /v1 themselves, and others do not, so both forms are about.
  return provider === "anthropic" && !url.endsWith("/v1") ? `${url}/v1` : url;
}

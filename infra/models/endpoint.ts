import { BlockList, isIP } from "node:net";
import { Provider } from "../../schemas/credentials.ts";
import { StintError } from "../../schemas/errors.ts";

const OWN_ENDPOINTS = { anthropic: "https://api.anthropic.com/v1", openai: "https://api.openai.com/v1" };

const privateRanges = new BlockList();
for (const range of "127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 0.0.0.0/32 ::1/128 fc00::/7".split(
  " ",
)) {
  const [address = "", bits] = range.split("/");
  privateRanges.addSubnet(address, Number(bits), isIP(address) === 6 ? "ipv6" : "ipv4");
}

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

/** True for this host and its own network, judged by the name alone. */
export function isLocal(url: string): boolean {
  const host = new URL(url).hostname.replace(/^\[|\]$/g, "");
  const version = isIP(host);
  if (version) return privateRanges.check(host, version === 6 ? "ipv6" : "ipv4");
  return /^[^.]+$|\.(localhost|local|lan|internal|home\.arpa)$/.test(host);
}

import { createRequire } from "node:module";
import type * as Prices from "@pydantic/genai-prices";
import type { Usage } from "../../schemas/usage.ts";
import { endpointUrl, splitModelName } from "./endpoint.ts";

export interface CatalogueEntry {
  windowTokens: number | undefined;
  /** True when the catalogue knows the endpoint too, and not just the model's name. */
  hosted: boolean;
  costUsd(usage: Usage): number | undefined;
}

let loaded: typeof Prices | undefined;

/** The bundled data, loaded on first use because it is large. It is never updated over the network. */
function catalogue(): typeof Prices {
  return (loaded ??= createRequire(import.meta.url)("@pydantic/genai-prices") as typeof Prices);
}

/** A name without its date or alias ending, and with one spelling of the version. */
function stem(id: string): string {
  return id
    .replace(/-(latest|\d{8}|\d{4}-\d\d-\d\d)$/, "")
    .replaceAll(".", "-")
    .replace(/-0$/, "");
}

function namesOf(match: Prices.MatchLogic): string[] {
  if ("or" in match) return match.or.flatMap(namesOf);
  return "equals" in match ? [match.equals] : [];
}

/**
 * An unknown endpoint may be a gateway to the real model, or serve a look-alike such as claude-opus-4-5-distill.
 * So only an exact name counts there, and none of a model that anyone can run.
 */
function isSameModel(id: string, listed: Prices.ModelInfo): boolean {
  return !id.startsWith("gpt-oss") && [listed.id, ...namesOf(listed.match)].some((name) => stem(name) === stem(id));
}

export function findInCatalogue(model: string, baseUrl: string | undefined): CatalogueEntry | undefined {
  const { provider, id } = splitModelName(model);
  const { calcPrice, findProvider } = catalogue();
  const host = findProvider({ providerApiUrl: endpointUrl(provider, baseUrl) });
  const options = { providerId: host?.id ?? provider };
  const found = calcPrice({}, id, options);
  if (!found) return undefined;
  const isThirdParty = host !== undefined && host.id !== provider;
  if (!isThirdParty && !isSameModel(id, found.model)) return undefined;
  if (found.model_price.input_mtok === undefined) return undefined;
  return {
    windowTokens: found.model.context_window,
    hosted: host !== undefined,
    costUsd: (usage) =>
      calcPrice(
        {
          input_tokens: usage.inputTokens,
          output_tokens: usage.outputTokens,
          cache_read_tokens: usage.cacheReadTokens,
          cache_write_tokens: usage.cacheWriteTokens,
        },
        id,
        options,
      )?.total_price,
  };
}

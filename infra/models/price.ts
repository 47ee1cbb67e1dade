import type { ModelCredential } from "../../schemas/credentials.ts";
import type { RunSettings } from "../../schemas/settings/agent.ts";
import type { Price } from "../../schemas/settings/model.ts";
import type { CostCents, Usage } from "../../schemas/usage.ts";
import { type CatalogueEntry, findInCatalogue } from "./catalogue.ts";

const CENTS_PER_USD = 100;

/** With the credential, the prices of a host such as OpenRouter count too. */
export function hasPrice(
  settings: Pick<RunSettings, "model" | "price">,
  credential?: Pick<ModelCredential, "baseUrl">,
): boolean {
  return settings.price !== undefined || findInCatalogue(settings.model, credential?.baseUrl) !== undefined;
}

function usdAt({ input, output, cache_read = input, cache_write = input }: Price, usage: Usage): number {
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = usage;
  const uncached = inputTokens - cacheReadTokens - cacheWriteTokens;
  return (
    (uncached * input + cacheReadTokens * cache_read + cacheWriteTokens * cache_write + outputTokens * output) / 1e6
  );
}

export function costCents(usage: Usage, price: Price | undefined, listed: CatalogueEntry | undefined): CostCents {
  const usd = price ? usdAt(price, usage) : listed?.costUsd(usage);
  return usd === undefined ? null : usd * CENTS_PER_USD;
}

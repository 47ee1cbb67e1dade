import { findInCatalogue } from "../../../infra/models/catalogue.ts";
import { embed } from "../../../infra/models/embed.ts";
import { costCents, hasPrice } from "../../../infra/models/price.ts";
import { textTokens } from "../../../machines/context/tokens.ts";
import { noSpend } from "../../../machines/run/spend.ts";
import type { RunSettings } from "../../../schemas/settings/agent.ts";
import type { Hold } from "../hold.ts";

export interface Embedder extends Pick<RunSettings, "model" | "price"> {
  /** True when a cap relies on the run's cost staying known. */
  needsPrice: boolean;
}

/** Embeds texts with the run's key, and adds that to what the run has spent. */
export async function embedForRun(
  hold: Hold,
  { model, price, needsPrice }: Embedder,
  texts: string[],
  signal: AbortSignal,
): Promise<{ vectors: number[][]; isPriced: boolean }> {
  const { bench, request, watchdog } = hold;
  const credential = await bench.platform.credentials.resolve({ model, credentialRef: request.credentialRef });
  if (needsPrice && !hasPrice({ model, price }, credential)) {
    throw new Error("it has no known price, and this run is under a cost cap. Give it one under models in stint.yaml.");
  }
  const { vectors, usage: reported } = await embed({ model, credential }, texts, signal);
  signal.throwIfAborted();
  const inputTokens = Math.ceil(texts.reduce((sum, text) => sum + textTokens(text), 0));
  const usage = reported ?? { ...noSpend(true).usage, inputTokens, estimated: true };
  const cents = costCents(usage, price, findInCatalogue(model, credential.baseUrl));
  const data = { usage, costCents: cents, elapsedMs: watchdog.lapMs(), embeddingModel: model };
  hold.record({ type: "model.spent", data });
  return { vectors, isPriced: cents !== null };
}

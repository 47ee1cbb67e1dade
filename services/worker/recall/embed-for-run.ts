import { findInCatalogue } from "../../../infra/models/catalogue.ts";
import { embed } from "../../../infra/models/embed.ts";
import { costCents } from "../../../infra/models/price.ts";
import { textTokens } from "../../../machines/context/tokens.ts";
import { noSpend } from "../../../machines/run/spend.ts";
import type { RunSettings } from "../../../schemas/settings/agent.ts";
import type { Hold } from "../hold.ts";

export type Embedder = Pick<RunSettings, "model" | "price">;

/** Embeds texts with the run's key, and adds that to what the run has spent. */
export async function embedForRun(
  hold: Hold,
  { model, price }: Embedder,
  texts: string[],
  signal: AbortSignal,
): Promise<{ vectors: number[][]; isPriced: boolean }> {
  const { bench, request, watchdog } = hold;
  const credential = await bench.platform.credentials.resolve({ model, credentialRef: request.credentialRef });
  const { vectors, usage: reported } = await embed({ model, credential }, texts, signal);
  signal.throwIfAborted();
  const inputTokens = Math.ceil(texts.reduce((sum, text) => sum + textTokens(text), 0));
  const usage = reported ?? { ...noSpend(true).usage, inputTokens, estimated: true };
  const cents = costCents(usage, price, findInCatalogue(model, credential.baseUrl));
  // An unknown cost would make the run's whole cost unknown, and so lift its caps.
  const data = { usage, costCents: cents ?? 0, elapsedMs: watchdog.lapMs(), embeddingModel: model };
  hold.record({ type: "model.spent", data });
  return { vectors, isPriced: cents !== null };
}

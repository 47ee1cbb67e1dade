import { abandonOnAbort } from "../../../infra/async/abort.ts";
import { pause } from "../../../infra/async/pause.ts";
import { nameOf } from "../../../infra/journal/address.ts";
import { countThatFits } from "../../../infra/models/embed.ts";
import { isPostgresOutage } from "../../../infra/postgres/connect.ts";
import {
  addEmbeddings,
  type EmbeddedShelf,
  findByMeaning,
  passagesToEmbed,
} from "../../../infra/postgres/embeddings.ts";
import { findByWords, type Passage, readPassages } from "../../../infra/postgres/passages.ts";
import { isCostCapped } from "../../../machines/budget/caps.ts";
import { cutMiddle } from "../../../machines/text/cut.ts";
import { settingsInEffect } from "../../../machines/workspace/agents.ts";
import { workspaceEntity } from "../../../machines/workspace/workspace.ts";
import { messageOf } from "../../../schemas/errors.ts";
import type { EntityRef } from "../../../schemas/events/entities.ts";
import type { Hold } from "../hold.ts";
import { type Embedder, embedForRun } from "./embed-for-run.ts";

const POSTGRES_MS = 3000;
const START_UP_MS = 10_000;
const RETRY_MS = 100;
const EMBEDDING_MS = 20_000;
const EMBEDDED_PER_SEARCH = 255;
const QUERY_CHARS = 2000;

export interface Search {
  /** A space for its messages, or a memory for its facts. */
  within: EntityRef<"space" | "memory">;
  /** Only passages with a lower number. */
  before: number;
  query: string;
  limit: number;
}

export interface Found<Body> {
  /** Best first. */
  found: Body[];
  /** What is amiss with `embedding_model`. */
  notice?: string;
}

/** Searches by meaning where `embedding_model` is set, else by words. It rejects soon when Postgres does not answer. */
export async function search<Body extends Passage>(hold: Hold, asked: Search): Promise<Found<Body>> {
  const { database, entities } = hold.bench.platform;
  const { limit, before } = asked;
  const owner = nameOf(asked.within);
  const query = cutMiddle(asked.query, QUERY_CHARS);
  const [byWords, { settings }] = await Promise.all([
    within(hold, POSTGRES_MS, (signal) =>
      onceStarted(signal, () => findByWords(database, { owner, before }, query, limit)),
    ),
    entities.load(workspaceEntity, hold.request.workspace),
  ]);

  const model = settings.embedding_model;
  let numbers = byWords;
  let notice: string | undefined;
  try {
    if (model) {
      const shelf = { owner, before, model };
      const embedder = { ...settingsInEffect(settings, {}, model), needsPrice: isCostCapped(hold.request, settings) };
      const { nearest, isWhole, isPriced } = await within(hold, EMBEDDING_MS, (signal) =>
        byMeaning(hold, embedder, shelf, query, limit, signal),
      );
      if (!isPriced)
        notice = `The run's cost is unknown, since ${model} has no price. Give it one under models in stint.yaml.`;
      // What has no vector yet can be found only by its words.
      numbers = isWhole ? nearest : [...new Set([...nearest.slice(0, Math.ceil(limit / 2)), ...byWords, ...nearest])];
    }
  } catch (error) {
    notice = `The search went by words, since embedding_model ${model} failed: ${messageOf(error)}`;
  }
  const found = await within(hold, POSTGRES_MS, () => readPassages<Body>(database, owner, numbers.slice(0, limit)));
  return { found, notice };
}

/** Embeds the query, and in the same request the newest passages that have no vector. */
async function byMeaning(
  hold: Hold,
  embedder: Embedder,
  shelf: EmbeddedShelf,
  query: string,
  limit: number,
  signal: AbortSignal,
): Promise<{ nearest: number[]; isWhole: boolean; isPriced: boolean }> {
  const { database } = hold.bench.platform;
  const missing = await passagesToEmbed(database, shelf, EMBEDDED_PER_SEARCH);
  const texts = [query, ...missing.map(({ text }) => text)];
  const { vectors: all, isPriced } = await embedForRun(hold, embedder, texts.slice(0, countThatFits(texts)), signal);
  const [asked = [], ...vectors] = all;
  await addEmbeddings(
    database,
    shelf,
    missing.slice(0, vectors.length).map((passage, index) => ({ passage, vector: vectors[index] ?? [] })),
  );
  const isWhole = missing.length < EMBEDDED_PER_SEARCH && vectors.length === missing.length;
  return { nearest: await findByMeaning(database, shelf, asked, limit), isWhole, isPriced };
}

/** The embedded database starts beside this process, so the first run after an idle exit is a moment ahead of it. */
async function onceStarted<Result>(signal: AbortSignal, query: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await query();
    } catch (error) {
      if (!isPostgresOutage(error) || performance.now() > START_UP_MS || signal.aborted) throw error;
      await pause(RETRY_MS);
    }
  }
}

async function within<Result>(hold: Hold, ms: number, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error(`No answer came within ${ms / 1000} s.`)), ms);
  const signal = AbortSignal.any([hold.signal, late.signal]);
  return abandonOnAbort(work(signal), signal, 0).finally(() => clearTimeout(timer));
}

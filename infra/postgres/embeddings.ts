import { sql } from "kysely";
import type { Passage, Shelf } from "./passages.ts";
import type { Database } from "./tables.ts";
import { cosine, signsOf, type Vector } from "./vectors.ts";

const CANDIDATES = 100;
/** Unrelated texts still score a little above zero. */
const MIN_COSINE = 0.2;

export interface EmbeddedShelf extends Shelf {
  model: string;
}

/** Newest first. */
export async function passagesToEmbed(db: Database, shelf: EmbeddedShelf, limit: number): Promise<Passage[]> {
  const { owner, model, before } = shelf;
  const { rows } = await sql<{ body: string }>`
    select body from stint_passages as passage
    where owner = ${owner} and number < ${before} and (
      select 1 from stint_embeddings where owner = ${owner} and model = ${model} and number = passage.number
    ) is null
    order by number desc limit ${limit}`.execute(db);
  return rows.map(({ body }) => JSON.parse(body) as Passage);
}

/** Leaves out a passage that was purged or forgotten while it was being embedded, or is being so now. */
export async function addEmbeddings(
  db: Database,
  { owner, model }: EmbeddedShelf,
  embedded: { passage: Passage; vector: Vector }[],
): Promise<void> {
  if (embedded.length === 0) return;
  await db.transaction().execute(async (transaction) => {
    const numbers = embedded.map(({ passage }) => passage.number);
    const { rows } = await sql<{ number: number; body: string }>`
      select number, body from stint_passages where owner = ${owner} and number = any(${numbers}::int[])
      for share skip locked`.execute(transaction);
    const texts = new Map(rows.map(({ number, body }) => [number, (JSON.parse(body) as Passage).text]));
    const values = embedded
      .filter(({ passage }) => texts.get(passage.number) === passage.text)
      .map(({ passage: { number }, vector }) => ({
        owner,
        model,
        number,
        signs: signsOf(vector),
        vector: [...vector],
      }));
    if (values.length === 0) return;
    await transaction
      .insertInto("stint_embeddings")
      .values(values)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  });
}

/** Call it after the passages are deleted, so that no worker adds one meanwhile. */
export async function forgetEmbeddings(db: Database, owner: string, numbers: number[]): Promise<void> {
  await sql`delete from stint_embeddings where owner = ${owner} and number = any(${numbers}::int[])`.execute(db);
}

/** Best first. Postgres picks candidates by their signs, which needs no extension, and the whole vectors rank those. */
export async function findByMeaning(
  db: Database,
  shelf: EmbeddedShelf,
  query: Vector,
  limit: number,
): Promise<number[]> {
  const { owner, model, before } = shelf;
  const rows = await db
    .selectFrom("stint_embeddings")
    .select(["number", "vector"])
    .where((where) => where.and({ owner, model }))
    .where("number", "<", before)
    .where(sql`length(signs)`, "=", query.length)
    .orderBy(sql`bit_count(signs # ${signsOf(query)}::varbit)`)
    .limit(CANDIDATES)
    .execute();
  return rows
    .map(({ number, vector }) => ({ number, score: cosine(query, vector) }))
    .filter(({ score }) => score >= MIN_COSINE)
    .sort((a, b) => b.score - a.score)
    .slice(0, limit)
    .map(({ number }) => number);
}

import { type RawBuilder, sql, type Transaction } from "kysely";
import type { Database, Tables } from "./tables.ts";

const INDEXED_CHARS = 20_000;
const BULK_PASSAGES = 50;
const QUERY_WORDS = 32;
/** A word with more hits says little, and counting them all would make a search grow with the space. */
const HITS_PER_WORD = 100;

export interface Passage {
  number: number;
  text: string;
}

/** The passages of one owner that are numbered below `before`. */
export interface Shelf {
  owner: string;
  before: number;
}

export type NewPassage = Omit<Tables["stint_passages"], "words"> & { text: string };

const wordsIn = (text: RawBuilder<unknown>): RawBuilder<string[]> =>
  sql`tsvector_to_array(to_tsvector('english', ${text}))`;

const searchable = (text: string): string => text.slice(0, INDEXED_CHARS).replaceAll("\0", " ");

export async function addPassages(db: Transaction<Tables>, passages: NewPassage[]): Promise<void> {
  if (passages.length === 0) return;
  // A long list of pending index entries makes a rebuild quick, and every search slow. The next message empties it.
  if (passages.length < BULK_PASSAGES) await sql`set local gin_pending_list_limit = '64kB'`.execute(db);
  const column = (key: keyof NewPassage): unknown[] => passages.map((passage) => passage[key]);
  await sql`insert into stint_passages (owner, number, id, seq, body, words)
    select owner, number, id, seq, body, array_append(${wordsIn(sql`text`)}, owner)
    from unnest(
      ${column("owner")}::text[], ${column("number")}::int[], ${column("id")}::text[], ${column("seq")}::float8[],
      ${column("body")}::text[], ${passages.map(({ text }) => searchable(text))}::text[]
    ) as given (owner, number, id, seq, body, text)`.execute(db);
}

/** Full-text search, best first. A passage needs only one of the words, and rare words count for more. */
export function findByWords(db: Database, { owner, before }: Shelf, query: string, limit: number): Promise<number[]> {
  return db.transaction().execute(async (transaction) => {
    // PGlite gathers no statistics, and without them the planner expects a scan to reach the limit early.
    await sql`set local enable_seqscan = off`.execute(transaction);
    const { rows } = await sql<{ number: number }>`
      with asked as (
        select word from unnest(${wordsIn(sql`${searchable(query)}::text`)}) as word
        order by length(word) desc limit ${QUERY_WORDS}
      ), hits as (
        select number, count(*) over (partition by word) as commonness from asked, lateral (
          select number from stint_passages
          where words @> array[word, ${owner}::text] and number < ${before} limit ${HITS_PER_WORD}
        ) as hit
      )
      select number from hits group by number
      order by sum(ln(1 + ${HITS_PER_WORD}::float8 / commonness)) desc, number desc limit ${limit}`.execute(
      transaction,
    );
    return rows.map(({ number }) => number);
  });
}

/** In the order of `numbers`. */
export async function readPassages<Body extends Passage>(
  db: Database,
  owner: string,
  numbers: number[],
): Promise<Body[]> {
  if (numbers.length === 0) return [];
  const { rows } = await sql<{ body: string }>`
    select (select body from stint_passages where owner = ${owner} and number = wanted) as body
    from unnest(${numbers}::int[]) with ordinality as given (wanted, place) order by place`.execute(db);
  return rows.flatMap(({ body }) => (body ? (JSON.parse(body) as Body) : []));
}

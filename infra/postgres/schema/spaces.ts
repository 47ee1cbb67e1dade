import { type Kysely, sql } from "kysely";
import type { Migration } from "kysely/migration";
import { dropTables } from "./drop-tables.ts";

export interface SpacesTables {
  stint_spaces: {
    space_id: string;
    workspace: string;
    updated_at: string;
    is_deleted: boolean;
    /** A SpaceSummary as JSON text. */
    summary: string;
  };
  /** What can be searched: the messages of a space, and the facts of a workspace's memory. */
  stint_passages: {
    /** The entity's name. */
    owner: string;
    number: number;
    id: string;
    /** The commit that it came in. Set only on a commit's last passage, where reading can go on. */
    seq: number | null;
    /** JSON text. */
    body: string;
    /** Its stemmed words and its owner, so that one index narrows by both. */
    words: string[];
  };
  /** A cache that workers fill, since only a run has the key for the embedding model. */
  stint_embeddings: { owner: string; model: string; number: number; signs: string; vector: number[] };
}

export const spacesMigration: Migration = {
  async up(db: Kysely<unknown>) {
    await db.schema
      .createTable("stint_spaces")
      .addColumn("space_id", "text", (column) => column.primaryKey())
      .addColumn("workspace", "text", (column) => column.notNull())
      .addColumn("updated_at", "text", (column) => column.notNull())
      .addColumn("is_deleted", "boolean", (column) => column.notNull())
      .addColumn("summary", "text", (column) => column.notNull())
      .execute();
    await db.schema
      .createIndex("stint_spaces_by_workspace")
      .on("stint_spaces")
      .columns(["workspace", "updated_at", "space_id"])
      .execute();
    await db.schema
      .createTable("stint_passages")
      .addColumn("owner", "text")
      .addColumn("number", "integer")
      .addColumn("id", "text", (column) => column.notNull())
      .addColumn("seq", "double precision")
      .addColumn("body", "text", (column) => column.notNull())
      .addColumn("words", sql`text[]`, (column) => column.notNull())
      .addPrimaryKeyConstraint("stint_passages_key", ["owner", "number"])
      .execute();
    await db.schema.createIndex("stint_passages_by_word").on("stint_passages").using("gin").column("words").execute();
    await db.schema
      .createTable("stint_embeddings")
      .addColumn("owner", "text")
      .addColumn("model", "text")
      .addColumn("number", "integer")
      .addColumn("signs", sql`varbit`, (column) => column.notNull())
      .addColumn("vector", sql`real[]`, (column) => column.notNull())
      .addPrimaryKeyConstraint("stint_embeddings_key", ["owner", "model", "number"])
      .execute();
  },
  down: dropTables("stint_embeddings", "stint_passages", "stint_spaces"),
};

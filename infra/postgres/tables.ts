import type { Kysely } from "kysely";

/** The read models. All of them can be dropped and rebuilt from the journal. */
export interface Tables {
  stint_checkpoints: { reader: string; partition: number; store_id: string; seq: number };
  stint_runs: {
    run_id: string;
    workspace: string;
    space_id: string;
    agent: string;
    status: string;
    requested_at: string;
    /** False while only the space's order for the run is known. */
    exists: boolean;
    /** A RunLog as JSON text. Unlike jsonb, that can hold a NUL or half a surrogate pair. */
    log: string;
  };
}

export type Database = Kysely<Tables>;

import type { Kysely } from "kysely";
import type { Migration } from "kysely/migration";
import { dropTables } from "./drop-tables.ts";

export interface PipelinesTables {
  stint_pipeline_runs: {
    id: string;
    workspace: string;
    pipeline: string;
    status: string;
    started_at: string;
    /** A PipelineRunLog as JSON text, which can hold any character. */
    log: string;
  };
}

export const pipelinesMigration: Migration = {
  async up({ schema }: Kysely<unknown>) {
    const required = ["workspace", "pipeline", "status", "started_at", "log"];
    const table = schema.createTable("stint_pipeline_runs").addColumn("id", "text", (column) => column.primaryKey());
    await required
      .reduce((built, name) => built.addColumn(name, "text", (column) => column.notNull()), table)
      .execute();
    await schema
      .createIndex("stint_pipeline_runs_by_workspace")
      .on("stint_pipeline_runs")
      .columns(["workspace", "started_at", "id"])
      .execute();
  },
  down: dropTables("stint_pipeline_runs"),
};

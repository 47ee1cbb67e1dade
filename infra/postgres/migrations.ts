import { type Migration, type MigrationResultSet, Migrator, NO_MIGRATIONS } from "kysely/migration";
import { approvalsMigration } from "./schema/approvals.ts";
import { goalsMigration } from "./schema/goals.ts";
import { meterMigration } from "./schema/meter.ts";
import { noticesMigration } from "./schema/notices.ts";
import { pipelinesMigration } from "./schema/pipelines.ts";
import { presenceMigration } from "./schema/presence.ts";
import { runsMigration } from "./schema/runs.ts";
import { spacesMigration } from "./schema/spaces.ts";
import { ticketsMigration } from "./schema/tickets.ts";
import type { Database } from "./tables.ts";

/** Applied in the order of their names. One that has been released never changes. */
const migrations: Record<string, Migration> = {
  "001-runs": runsMigration,
  "002-approvals": approvalsMigration,
  "003-spaces": spacesMigration,
  "004-presence": presenceMigration,
  "006-goals": goalsMigration,
  "007-notices": noticesMigration,
  "008-pipelines": pipelinesMigration,
  "009-tickets": ticketsMigration,
  "010-meter": meterMigration,
};

function migratorFor(db: Database): Migrator {
  return new Migrator({
    db,
    provider: { getMigrations: async () => migrations },
    migrationTableName: "stint_migrations",
    migrationLockTableName: "stint_migrations_lock",
  });
}

function check({ error }: MigrationResultSet): void {
  if (error) throw error;
}

export async function migrate(db: Database): Promise<void> {
  check(await migratorFor(db).migrateToLatest());
}

/** Leaves empty tables. The projector notices, and fills them from the start of the journal. */
export async function recreateTables(db: Database): Promise<void> {
  check(await migratorFor(db).migrateTo(NO_MIGRATIONS));
  await migrate(db);
}

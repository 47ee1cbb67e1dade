import type { Kysely } from "kysely";
import type { ApprovalsTables } from "./schema/approvals.ts";
import type { GoalsTables } from "./schema/goals.ts";
import type { MeterTables } from "./schema/meter.ts";
import type { NoticesTables } from "./schema/notices.ts";
import type { PipelinesTables } from "./schema/pipelines.ts";
import type { PresenceTables } from "./schema/presence.ts";
import type { RunsTables } from "./schema/runs.ts";
import type { SpacesTables } from "./schema/spaces.ts";
import type { TicketsTables } from "./schema/tickets.ts";

/** The read models. All of them can be dropped and rebuilt from the journal. */
export interface Tables
  extends
    RunsTables,
    ApprovalsTables,
    SpacesTables,
    PresenceTables,
    GoalsTables,
    MeterTables,
    NoticesTables,
    PipelinesTables,
    TicketsTables {}

export type Database = Kysely<Tables>;

import type { Platform } from "../../../../infra/platform.ts";
import { runThatAsked } from "../../../../machines/run/approval.ts";
import type { ScopeField } from "../../../../schemas/api/rights.ts";
import type { EntityKind } from "../../../../schemas/events/entities.ts";
import { orderedRun } from "../queries/ordered-run.ts";
import { queryReadModels } from "../queries/read-models.ts";

type Lookup = (platform: Platform, id: string) => Promise<string | undefined>;

const inJournal =
  (kind: EntityKind): Lookup =>
  ({ journal }, id) =>
    journal.workspaceOf({ kind, id });

const inTable =
  (table: "stint_approvals" | "stint_notices", column: "approval_id" | "notice_id"): Lookup =>
  async (platform, id) =>
    (
      await queryReadModels(platform, (db) =>
        db.selectFrom(table).select("workspace").where(column, "=", id).executeTakeFirst(),
      )
    )?.workspace;

const ofRun: Lookup = async (platform, id) =>
  (await inJournal("run")(platform, id)) ?? (await orderedRun(platform, id))?.workspace;

const LOOKUPS: Record<ScopeField, Lookup> = {
  workspace: async (_platform, name) => name,
  runId: ofRun,
  spaceId: inJournal("space"),
  ticketId: inJournal("ticket"),
  parentId: inJournal("ticket"),
  goalId: inJournal("goal"),
  orchestrationId: inJournal("orchestration"),
  followUpId: inJournal("followUp"),
  pipelineRunId: inJournal("pipeline"),
  noticeId: inTable("stint_notices", "notice_id"),
  async approvalId(platform, id) {
    const runId = runThatAsked(id);
    return (runId && (await ofRun(platform, runId))) || inTable("stint_approvals", "approval_id")(platform, id);
  },
};

/** The workspace of what a request's field names. Undefined when there is no such thing. */
export function workspaceOf(platform: Platform, field: ScopeField, id: string): Promise<string | undefined> {
  return LOOKUPS[field](platform, id);
}

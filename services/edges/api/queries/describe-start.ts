import { becomesTrueWithin } from "../../../../infra/async/pause.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { openWorktree } from "../../../../infra/worktrees/manifest.ts";
import { requestIn } from "../../../../machines/run/context.ts";
import { runEntity } from "../../../../machines/run/machine.ts";
import { reportOn, runSummaryEntity } from "../../../../machines/run/report.ts";
import { pendingLog } from "../../../../machines/run/run-log.ts";
import { identityFor } from "../../../../machines/space/request.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import type { MessageOutcome, StartedRun } from "../../../../schemas/api/runs.ts";
import type { Accepted } from "../actions/send-message.ts";
import { reportRun } from "./find-run.ts";
import { rememberSpace } from "./ordered-run.ts";

const DISPATCH_MS = 1000;

/** Says what applies to the run that a message reached. It waits briefly for the dispatcher, so that the caller's next request finds that run. */
export async function describeStart(
  platform: Platform,
  workspace: string,
  accepted: Accepted,
): Promise<MessageOutcome> {
  if (accepted.outcome === "command") return accepted;
  if (accepted.outcome !== "goal") return describeRun(platform, workspace, accepted);
  const { order, ...goal } = accepted;
  return {
    ...goal,
    first: await describeRun(platform, workspace, { ...goal, outcome: order ? "started" : "existed", order }),
  };
}

async function describeRun(
  platform: Platform,
  workspace: string,
  accepted: Exclude<Accepted, { outcome: "command" | "goal" }>,
): Promise<StartedRun> {
  const { entities } = platform;
  const { outcome, runId, spaceId, order, steeringId } = accepted;
  const isThere = async (): Promise<boolean> => (await entities.load(runSummaryEntity, runId)).log !== undefined;
  const exists = outcome !== "queued" && (await becomesTrueWithin(DISPATCH_MS, isThere));
  if (!exists) rememberSpace(runId, spaceId);
  const { settings } = order?.terms ?? requestIn((await entities.load(runEntity, runId)).context);
  const { place } = await entities.load(spaceEntity, spaceId);
  if (!place) throw new Error(`The space ${spaceId} is missing from the journal.`);

  const ordered = order && { ...identityFor(order, { workspace, spaceId }), ...order.terms, task: order.task };
  const run =
    exists || !ordered
      ? await reportRun(platform, runId)
      : reportOn(pendingLog(ordered, new Date().toISOString()), undefined, []);
  const worktree = place.kind === "copy" ? await openWorktree(place.path).catch(() => undefined) : undefined;
  const sandbox = await platform.sandboxFor(settings);
  return {
    outcome,
    steeringId,
    run: { ...run, workdir: run.workdir ?? worktree?.workdir ?? place.path },
    settings,
    place,
    worktree,
    sandbox: sandbox.kind === "none" ? `none: ${sandbox.reason}` : sandbox.kind,
  };
}

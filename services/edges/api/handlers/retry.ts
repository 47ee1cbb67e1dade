import { becomesTrueWithin } from "../../../../infra/async/pause.ts";
import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { deriveId } from "../../../../machines/derive-id.ts";
import { requestIn } from "../../../../machines/run/context.ts";
import { runEntity } from "../../../../machines/run/machine.ts";
import { lineageAfter, settingsForRetry } from "../../../../machines/run/retry.ts";
import { checkUsable, dispatch } from "../../../../machines/space/dispatch.ts";
import { inTurn, spaceEntity } from "../../../../machines/space/space.ts";
import { ticketEntity } from "../../../../machines/ticket/machine.ts";
import type { retryRoutes } from "../../../../schemas/api/retry.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { WorkOrder } from "../../../../schemas/events/space.ts";
import type { RunRequest } from "../../../../schemas/run.ts";
import { withKey } from "../../../common/sponsors.ts";
import { type Assigning, changeTicket } from "../../../common/tickets.ts";
import { lend } from "../actions/lend.ts";
import { describeStart } from "../queries/describe-start.ts";
import { findRun, wasPurged } from "../queries/find-run.ts";
import type { Handlers } from "./handler.ts";

const SETTLING_MS = 2000;

export const retryHandlers: Handlers<keyof typeof retryRoutes> = {
  async "POST /v1/runs/{runId}/retry"({ params: { runId: earlierId }, body }, { platform }) {
    const { log } = await findRun(platform, earlierId);
    if (log.purgedAt) throw wasPurged(earlierId);
    const { context } = await platform.entities.load(runEntity, earlierId);
    if (!context.result) {
      const message = `The run ${earlierId} is ${log.status}. Wait for it to end, or end it with: stint stop ${earlierId}`;
      throw new StintError("conflict", "run_not_ended", message);
    }
    const earlier = requestIn(context);
    const { workspace, spaceId, agent, task, mode, depth, wake } = earlier;
    if (earlier.shell) {
      const message = `${earlierId} is a pipeline's command. Run it again with: stint pipeline retry ${wake.pipelineRunId}`;
      throw new StintError("invalid", "run_is_command", message);
    }
    checkUsable(await platform.entities.load(spaceEntity, spaceId), spaceId);

    // A goal and a pipeline have gone on without it. A ticket has not, so the new run settles that.
    const ticketId = depth === 0 ? wake.ticketId : undefined;
    const runId = newId("run");
    const work = {
      runId,
      agent: agent.name,
      task,
      mode,
      wake: { reason: "recovery", ticketId, messageId: deriveId("msg", runId) },
      retry: lineageAfter(earlier, context.result),
    } as const;
    const lent = await lend(platform, workspace, { ...body, settings: settingsForRetry(earlier, body.settings) }, work);
    const order = await (ticketId
      ? throughTicket(platform, earlier, ticketId, lent)
      : inSpace(platform, earlier, lent));
    return describeStart(platform, workspace, { outcome: "started", spaceId, runId: order.runId, order });
  },
};

type Lent = { order: WorkOrder; assigning: Assigning };

async function throughTicket(
  platform: Platform,
  { workspace, rootRunId }: RunRequest,
  ticketId: string,
  { order, assigning }: Lent,
): Promise<WorkOrder> {
  // A caller who has just seen the run end may be here before its ticket knows.
  await becomesTrueWithin(
    SETTLING_MS,
    async () => (await platform.entities.load(ticketEntity, ticketId)).context.run?.runId !== rootRunId,
  );
  const { context } = await changeTicket(platform, ticketId, { workspace, correlationId: ticketId }, { assigning });
  return { ...order, runId: context.run?.runId ?? order.runId };
}

async function inSpace(
  platform: Platform,
  { workspace, spaceId, runId: earlierId }: RunRequest,
  { order, assigning: { by, keepKey } }: Lent,
): Promise<WorkOrder> {
  const message = { messageId: deriveId("msg", order.runId), spaceId, author: by, text: `Try ${earlierId} again.` };
  const how = { steers: false, at: new Date().toISOString() };
  await withKey(platform, keepKey, (credentialRef) =>
    platform.entities.update(spaceEntity, spaceId, { workspace, correlationId: order.runId }, (space) => {
      checkUsable(space, spaceId);
      return inTurn(
        space,
        () => [{ type: "MessageReceived", data: message }],
        (now) => dispatch(now, { ...order, terms: { ...order.terms, credentialRef } }, how),
      );
    }),
  );
  return order;
}

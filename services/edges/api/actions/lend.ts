import type { Platform } from "../../../../infra/platform.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { Caller } from "../../../../schemas/api/tickets.ts";
import type { FromWorkspace } from "../../../../schemas/api/workspace.ts";
import type { Author, WorkOrder } from "../../../../schemas/events/space.ts";
import type { Ask } from "../../../../schemas/events/work.ts";
import { resolveOrder } from "../../../common/orders.ts";
import { keyOfCaller } from "../../../common/sponsors.ts";
import type { Assigning } from "../../../common/tickets.ts";
import { syncWorkspace } from "./open-space.ts";

export function personCalled(name = "user"): Author {
  return { kind: "person", name };
}

/**
 * Checks now that the work could start with the caller's key, so that the caller hears of a fault and not a later run.
 * The caller's stint.yaml counts only when it is that of the work's own workspace.
 */
export async function lend(
  platform: Platform,
  workspace: string,
  request: Caller & Partial<FromWorkspace>,
  work: Pick<Ask, "runId" | "agent" | "task" | "wake" | "mode" | "retry">,
): Promise<{ order: WorkOrder; assigning: Assigning }> {
  const { credentials: caller = {}, settings, git } = request;
  const state = await (request.workspace === workspace
    ? syncWorkspace(platform, { ...request, workspace })
    : platform.entities.load(workspaceEntity, workspace));
  const by = personCalled(request.author);
  const sponsor = { askedBy: by.name, settings, git };
  const ask = { ...work, ...sponsor, steers: false, automatic: false };
  const order = await resolveOrder(platform, { workspace, settings: state.settings, ask, mode: "chat", caller });
  const keepKey = keyOfCaller(platform, caller);
  return { order, assigning: { assignee: order.agent.name, by, sponsor, keepKey, retry: work.retry } };
}

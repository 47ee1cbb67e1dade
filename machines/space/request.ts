import type { WorkOrder } from "../../schemas/events/space.ts";
import type { Handover, Place, RunIdentity, RunRequest } from "../../schemas/run.ts";

type Whereabouts = Pick<RunIdentity, "workspace" | "spaceId">;

export function identityFor({ runId, agent, wake }: WorkOrder, where: Whereabouts): RunIdentity {
  return { ...where, runId, rootRunId: runId, relation: "root", agent, adapter: "harness", wake, restartAttempt: 0 };
}

/** The root run that carries out an order. */
export function requestFor(order: WorkOrder, where: Whereabouts & { place: Place }, handover?: Handover): RunRequest {
  return {
    ...identityFor(order, where),
    ...order.terms,
    task: order.task,
    place: where.place,
    restartsLeft: order.terms.settings.turn_limit_restarts,
    chainSpentCents: 0,
    handover,
  };
}

import type { WorkOrder } from "../../schemas/events/space.ts";
import type { Handover, Place, RunIdentity, RunRequest } from "../../schemas/run.ts";

type Whereabouts = Pick<RunIdentity, "workspace" | "spaceId">;

export function identityFor({ runId, agent, wake, mode, retry, terms }: WorkOrder, where: Whereabouts): RunIdentity {
  const lineage = { rootRunId: runId, relation: "root", depth: 0, restartAttempt: 0, retry } as const;
  return { runId, agent, adapter: terms.settings.adapter, mode, wake, shell: terms.shell, ...where, ...lineage };
}

/** The root run that carries out an order. */
export function requestFor(order: WorkOrder, where: Whereabouts & { place: Place }, handover?: Handover): RunRequest {
  const { terms, task, askedBy, automatic } = order;
  return {
    task,
    askedBy,
    automatic,
    place: where.place,
    restartsLeft: terms.settings.turn_limit_restarts,
    chainSpentCents: 0,
    handover,
    ...identityFor(order, where),
    ...terms,
  };
}

import type { Service } from "../../infra/async/service.ts";
import type { Platform } from "../../infra/platform.ts";
import { startProjections } from "../../infra/postgres/projection.ts";
import { approvalsProjection } from "./approvals.ts";
import { goalsProjection } from "./goals.ts";
import { noticesProjection } from "./notices.ts";
import { pipelinesProjection } from "./pipelines.ts";
import { runsProjection } from "./runs.ts";
import { spacesProjection } from "./spaces.ts";
import { followUpsProjection, orchestrationsProjection, ticketsProjection } from "./tickets.ts";

/** Fills the read models. A new one is a migration, a file here and an entry in this list. */
export async function startProjector(platform: Platform): Promise<Service> {
  return startProjections("projector", platform, [
    runsProjection,
    approvalsProjection,
    spacesProjection,
    goalsProjection,
    noticesProjection,
    pipelinesProjection,
    ticketsProjection,
    orchestrationsProjection,
    followUpsProjection,
  ]);
}

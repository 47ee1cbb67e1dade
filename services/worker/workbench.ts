import type { AwakeClock } from "../../infra/async/awake-clock.ts";
import type { Platform } from "../../infra/platform.ts";
import type { ProcessSupervisor } from "../../infra/processes/supervisor.ts";
import type { RunData } from "../../schemas/events/run.ts";
import type { Owners } from "./owners.ts";
import type { SpaceRules } from "./space-rules.ts";
import type { Tool } from "./tools/tool.ts";

/** What all the runs of one worker share. */
export interface Workbench {
  platform: Platform;
  identity: Omit<RunData<"run.claimed">, "epoch">;
  owners: Owners;
  processes: ProcessSupervisor;
  spaceRules: SpaceRules;
  clock: AwakeClock;
  tools: readonly Tool[];
}

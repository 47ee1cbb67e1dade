import { keepRunning, type Service } from "../../infra/async/service.ts";
import type { Platform } from "../../infra/platform.ts";

export async function startGoalSupervisor(platform: Platform): Promise<Service> {
  return keepRunning(platform.log);
}

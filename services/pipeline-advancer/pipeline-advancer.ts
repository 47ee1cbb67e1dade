import { keepRunning, type Service } from "../../infra/async/service.ts";
import type { Platform } from "../../infra/platform.ts";

export async function startPipelineAdvancer(platform: Platform): Promise<Service> {
  return keepRunning(platform.log);
}

import { approvalEvents } from "./approval.ts";
import { timerEvents } from "./timer.ts";
import { workEvents } from "./work.ts";

export const pipelineEvents = { ...timerEvents, ...workEvents, ...approvalEvents };

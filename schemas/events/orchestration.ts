import { approvalEvents } from "./approval.ts";
import { timerEvents } from "./timer.ts";

export const orchestrationEvents = { ...timerEvents, ...approvalEvents };

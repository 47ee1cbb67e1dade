import { timerEvents } from "./timer.ts";
import { workEvents } from "./work.ts";

export const goalEvents = { ...timerEvents, ...workEvents };

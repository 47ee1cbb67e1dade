import { timerEvents } from "./timer.ts";

export const triggerEvents = { ...timerEvents };

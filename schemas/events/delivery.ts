import { timerEvents } from "./timer.ts";

export const deliveryEvents = { ...timerEvents };

import { timerEvents } from "./timer.ts";

export const budgetEvents = { ...timerEvents };

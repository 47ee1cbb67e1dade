import { type Logger, pino } from "pino";

export type Log = Logger;

export const silentLog: Log = pino({ enabled: false });

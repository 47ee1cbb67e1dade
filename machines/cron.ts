import { Cron } from "croner";

export interface Schedule {
  cron: string;
  /** UTC when absent, so that a schedule means the same on every host. */
  timezone?: string;
}

/** The schedule's first time after `afterMs`. Counting from now, and not from the last time, makes missed ones fire once. */
export function nextCronTime({ cron, timezone = "UTC" }: Schedule, afterMs: number): string | undefined {
  return new Cron(cron, { timezone }).nextRun(new Date(afterMs))?.toISOString();
}

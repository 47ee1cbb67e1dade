import { Cron } from "croner";
import { z } from "zod";

function accepts(pattern: string, timezone: string): boolean {
  try {
    // Croner takes a pattern with a colon for a single date.
    return !pattern.includes(":") && new Cron(pattern, { timezone }).nextRun(new Date(0)) !== null;
  } catch {
    return false;
  }
}

export const CronPattern = z
  .string()
  .max(200)
  .refine((pattern) => accepts(pattern, "UTC"), 'Give a cron pattern whose time comes, such as "0 2 * * *"');

export const TimeZone = z
  .string()
  .max(100)
  .refine((zone) => zone !== "" && accepts("@daily", zone), "Give a time zone such as Europe/Berlin or UTC");

import { isDeepStrictEqual } from "node:util";
import type { SettingChange } from "../../schemas/api/config.ts";

/** Each value that differs between two sets of settings. A list counts as one value. */
export function changesBetween(from: unknown, to: unknown, path: string[] = []): SettingChange[] {
  if (isDeepStrictEqual(from, to)) return [];
  const [before, after] = [entriesOf(from), entriesOf(to)];
  const keys = before && after ? [...new Set([...after.keys(), ...before.keys()])] : [];
  if (keys.length > 0) return keys.flatMap((key) => changesBetween(before?.get(key), after?.get(key), [...path, key]));
  return [{ setting: path.join("."), from, to }];
}

function entriesOf(value: unknown = {}): Map<string, unknown> | undefined {
  return value && typeof value === "object" && !Array.isArray(value) ? new Map(Object.entries(value)) : undefined;
}

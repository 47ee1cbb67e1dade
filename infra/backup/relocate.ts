import { WORK_FOLDERS } from "./home-files.ts";

export type Relocate = <Value>(value: Value) => Value;

/** Points every path into the old home's work folders at the new home. Thinking is signed, so it stays as it is. */
export function relocation(from: string, to: string): Relocate {
  const oldHome = new RegExp(`${RegExp.escape(from)}(?=/(${WORK_FOLDERS.join("|")})/)`, "g");
  const move = (value: unknown): unknown => {
    if (typeof value === "string") return value.replace(oldHome, () => to);
    if (Array.isArray(value)) return value.map(move);
    if (typeof value !== "object" || !value || ("type" in value && value.type === "thinking")) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, move(each)]));
  };
  return (from === to ? (value: unknown) => value : move) as Relocate;
}

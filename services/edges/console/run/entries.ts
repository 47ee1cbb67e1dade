import type { StreamItem } from "../../../../schemas/api/stream.ts";

type Item<Type extends StreamItem["type"]> = StreamItem & { type: Type };

export interface CallEntry extends Item<"toolCall"> {
  result?: Item<"toolResult">;
}

export type Entry = Item<"thinking" | "text" | "error" | "debug" | "sandboxViolation" | "done"> | CallEntry;

const LIVE_OUTPUT_CHARS = 20_000;

const isPreview = (entry: Entry | undefined): boolean => entry !== undefined && "partial" in entry && entry.partial;

/** Joins live pieces, replaces them with the finished segments, and puts each result with its call. */
export function addItem(entries: Entry[], item: StreamItem): void {
  if (item.type === "toolResult") return addResult(entries, item);
  const last = entries.at(-1);
  if ("partial" in item && item.partial) {
    if (last?.type === item.type && last.partial)
      entries[entries.length - 1] = { ...last, text: last.text + item.text };
    else entries.push(item);
    return;
  }
  while (isPreview(entries.at(-1))) entries.pop();
  if (item.type !== "usage") entries.push(item);
}

function addResult(entries: Entry[], result: Item<"toolResult">): void {
  const index = entries.findLastIndex((entry) => entry.type === "toolCall" && entry.callId === result.callId);
  const call = entries[index];
  if (call?.type !== "toolCall") return;
  const output = result.partial
    ? ((call.result?.output ?? "") + result.output).slice(-LIVE_OUTPUT_CHARS)
    : result.output;
  entries[index] = { ...call, result: { ...result, output } };
}

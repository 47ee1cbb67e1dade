import type { StreamItem } from "../../../../schemas/api/stream.ts";
import type { Spend } from "../../../../schemas/usage.ts";
import { harmless, oneLine, paint } from "../output.ts";
import { formatCost, formatTokens } from "./format.ts";
import { transcriptOf, type TranscriptStyle } from "./transcript.ts";

const FRAME_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const PREVIEW_CHARS = 600;
const PREVIEW_LINES = 5;

export interface Progress {
  show(item: StreamItem): void;
  close(): void;
}

/** A terminal gets a live status under the transcript. A pipe gets the transcript alone. */
export async function openProgress(style: TranscriptStyle): Promise<Progress> {
  const { stream } = style;
  const writeLasting = (item: StreamItem): void => {
    const text = isPartial(item) ? undefined : transcriptOf(item, style);
    if (text !== undefined) stream.write(`${text}\n`);
  };
  if (!stream.isTTY || process.env.TERM === "dumb") return { show: writeLasting, close() {} };

  const region = (await import("log-update")).createLogUpdate(stream, { showCursor: true });
  let status: Status = { preview: "", openCalls: [] };
  let frame = 0;
  const timer = setInterval(() => region(drawStatus(status, frame++, stream)), FRAME_MS);
  return {
    show(item) {
      status = statusAfter(status, item);
      if (isPartial(item)) return;
      region.clear();
      writeLasting(item);
    },
    close() {
      clearInterval(timer);
      region.clear();
    },
  };
}

export function isPartial(item: StreamItem): boolean {
  return "partial" in item && item.partial;
}

interface Status {
  spend?: Spend;
  openCalls: string[];
  preview: string;
}

function statusAfter(status: Status, item: StreamItem): Status {
  if (isPartial(item)) {
    const piece = "text" in item ? item.text : "output" in item ? item.output : "";
    return { ...status, preview: (status.preview + piece).slice(-PREVIEW_CHARS) };
  }
  const next = { ...status, preview: "" };
  if (item.type === "usage") return { ...next, spend: item };
  if (item.type === "toolCall") return { ...next, openCalls: [...status.openCalls, item.name] };
  return item.type === "toolResult" ? { ...next, openCalls: status.openCalls.slice(1) } : next;
}

function drawStatus({ spend, openCalls: [tool], preview }: Status, frame: number, stream: NodeJS.WriteStream): string {
  const turn = (spend?.turns ?? 0) + (tool ? 0 : 1);
  const totals = spend ? [formatTokens(spend), `cost ${formatCost(spend.costCents)}`] : [];
  const line = [`${SPINNER[frame % SPINNER.length]} turn ${turn}`, oneLine(tool ?? "model", 64), ...totals].join(" · ");
  const lines = harmless(preview).split("\n").filter(Boolean).slice(-PREVIEW_LINES);
  return [...lines.map((text) => paint("dim", text, stream)), paint("bold", line, stream)].join("\n");
}

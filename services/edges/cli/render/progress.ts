import type { StreamItem } from "../../../../schemas/api/stream.ts";
import type { Spend } from "../../../../schemas/usage.ts";
import { formatCost, formatTokens } from "../../format.ts";
import { harmless, liveStatus, oneLine, paint } from "../output.ts";
import { transcriptOf, type TranscriptStyle } from "./transcript.ts";

const FRAME_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const PREVIEW_CHARS = 600;
const PREVIEW_LINES = 5;

export interface Progress {
  show(item: StreamItem): void;
  /** Leaves the screen to `talk`, and shows afterwards what came meanwhile. */
  alone(talk: () => Promise<void>): Promise<void>;
  close(): void;
}

/** A terminal gets a live status under the transcript. A pipe gets the transcript alone. */
export async function openProgress(style: TranscriptStyle): Promise<Progress> {
  const { stream } = style;
  const writeLasting = (item: StreamItem): void => {
    const text = isPartial(item) ? undefined : transcriptOf(item, style);
    if (text !== undefined) stream.write(`${text}\n`);
  };
  if (!stream.isTTY || process.env.TERM === "dumb") return { show: writeLasting, alone: (talk) => talk(), close() {} };

  const region = (await import("log-update")).createLogUpdate(stream, { showCursor: true });
  let status: Status = { preview: "", openCalls: [] };
  let frame = 0;
  let held: StreamItem[] | undefined;
  const timer = setInterval(() => held ?? region(drawStatus(status, frame++, stream)), FRAME_MS);
  liveStatus.clear = () => region.clear();
  return {
    show(item) {
      status = statusAfter(status, item);
      if (isPartial(item)) return;
      region.clear();
      if (held) held.push(item);
      else writeLasting(item);
    },
    async alone(talk) {
      const items: StreamItem[] = (held = []);
      region.clear();
      await talk();
      held = undefined;
      items.forEach(writeLasting);
    },
    close() {
      clearInterval(timer);
      delete liveStatus.clear;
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
  previewOf?: StreamItem["type"];
  /** Paused, or backing off after a failure. */
  isWaiting?: boolean;
}

function statusAfter(status: Status, item: StreamItem): Status {
  if (isPartial(item)) {
    const piece = "text" in item ? item.text : "output" in item ? item.output : "";
    const preview = `${status.preview}${status.previewOf === item.type ? "" : "\n"}${piece}`.slice(-PREVIEW_CHARS);
    return { ...status, preview, previewOf: item.type, isWaiting: false };
  }
  const isWaiting = item.type === "error" || (item.type === "debug" && item.event === "run.waiting");
  const next = { ...status, preview: "", isWaiting };
  if (item.type === "usage") return { ...next, spend: item };
  if (item.type === "toolCall") return { ...next, openCalls: [...status.openCalls, item.name] };
  return item.type === "toolResult" ? { ...next, openCalls: status.openCalls.slice(1) } : next;
}

function drawStatus(status: Status, frame: number, stream: NodeJS.WriteStream): string {
  const { spend, preview, isWaiting } = status;
  const [tool] = status.openCalls;
  const activity = isWaiting ? "waiting" : oneLine(tool ?? "model", 64);
  const turn = (spend?.turns ?? 0) + (tool ? 0 : 1);
  const totals = spend ? [formatTokens(spend), `cost ${formatCost(spend.costCents)}`] : [];
  const line = [`${SPINNER[frame % SPINNER.length]} turn ${turn}`, activity, ...totals].join(" · ");
  const lines = harmless(preview).split("\n").filter(Boolean).slice(-PREVIEW_LINES);
  return [...lines.map((text) => paint("dim", text, stream)), paint("bold", line, stream)].join("\n");
}

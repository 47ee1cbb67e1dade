import type { Decision, Timeline, TurnDetail, TurnStep } from "../../../../schemas/replay.ts";
import { formatCost, formatSpend } from "../../format.ts";
import { harmless, oneLine, paint } from "../output.ts";
import { transcriptOf } from "./transcript.ts";

const HEADINGS = ["TURN", "STATES", "LIVENESS", "CONTEXT", "IN", "OUT", "COST", "TOOLS"];
/** Fixed, so that one turn with many states does not push the columns of all the others aside. */
const WIDTHS = [5, 20, 10, 7, 7, 6, 7];
const MAX_LINE_CHARS = 400;

function row(cells: (string | number)[]): string {
  return cells
    .map((cell, column) => String(cell).padEnd(WIDTHS[column] ?? 0))
    .join("  ")
    .trimEnd();
}

function decisionLine({ kind, reason }: Decision): string {
  return paint("yellow", `       * ${kind}: ${oneLine(reason, MAX_LINE_CHARS)}`, process.stdout);
}

function stepLines(step: TurnStep): string[] {
  const { turn, states, liveness, contextTokens, inputTokens, outputTokens, costCents, tools, failedTools } = step;
  const calls = oneLine(tools.join(", "), MAX_LINE_CHARS) + (failedTools > 0 ? ` (${failedTools} failed)` : "");
  // The way to a worker is the same in every run.
  const shown = states.filter((state) => !["new", "runnable", "preparing"].includes(state)).join(" > ");
  const cells = [turn, shown, liveness, contextTokens, inputTokens, outputTokens, formatCost(costCents)];
  const line = row([...cells, step.outcome === "unanswered" ? "(no reply)" : calls]);
  return [...step.before.map(decisionLine), line, ...step.after.map(decisionLine)];
}

export function formatTimeline({ runs, turns, closing, state, liveness, spend }: Timeline): string {
  const [first] = runs;
  return [
    ...(first ? [harmless(`${first.runId} on ${first.adapter} with ${first.model}`)] : []),
    row(HEADINGS),
    ...turns.flatMap(stepLines),
    ...closing.map(decisionLine),
    `State ${state}, liveness ${liveness}: ${formatSpend(spend)}`,
  ].join("\n");
}

export function formatTurn(detail: TurnDetail): string {
  const { runId, reply, results, changes } = detail;
  const style = { stream: process.stdout, brief: false };
  const said = reply.flatMap((part) => {
    if (part.type !== "toolCall") return transcriptOf({ ...part, runId, partial: false }, style) ?? [];
    const result = results.find(({ callId }) => callId === part.id);
    return [
      transcriptOf({ ...part, runId, callId: part.id }, style),
      result ? transcriptOf({ ...result, runId, type: "toolResult", partial: false }, style) : "    (no result yet)",
    ];
  });
  return [row(HEADINGS), ...stepLines(detail), "", ...said, "", harmless(formatChanges(changes))].join("\n");
}

function formatChanges(changes: TurnDetail["changes"]): string {
  if ("unknown" in changes) return `File changes are not known. ${changes.unknown}`;
  if (changes.files.length === 0) return "No file changed.";
  const files = changes.files.map(({ status, path }) => `${status.padEnd(8)}  ${path}`);
  return [...files, "", changes.patch.trimEnd(), ...(changes.patchIsCut ? ["[cut at 1 MiB]"] : [])].join("\n");
}

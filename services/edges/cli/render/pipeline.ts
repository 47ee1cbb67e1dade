import type { PipelineProgress } from "../../../../schemas/api/pipelines.ts";
import type { RouteOutput } from "../../../../schemas/api/routes.ts";
import type { PipelineReport, PipelineRunLog, StepReport } from "../../../../schemas/pipeline.ts";
import type { Trigger } from "../../../../schemas/settings/pipelines.ts";
import { formatAge, formatCost, formatSpend } from "../../format.ts";
import { oneLine, print, printTable, say } from "../output.ts";

const RESULT_CHARS = 70;
const QUESTION_CHARS = 2000;

type Listed = RouteOutput<"GET /v1/workspaces/{workspace}/pipelines">["pipelines"];

export function formatProgress({ step, status, detail = "", approvalId }: PipelineProgress): string {
  if (!approvalId) return `${step}: ${status}${detail && `. ${oneLine(detail, 200)}`}`;
  const more = detail.length > QUESTION_CHARS ? "\n[cut; stint approvals has all of it]" : "";
  return `${step}: waits for approval\n${detail.slice(0, QUESTION_CHARS)}${more}\n${howToAnswer(approvalId)}`;
}

function howToAnswer(approvalId: string): string {
  return `Answer with: stint approve ${approvalId}, or stint deny ${approvalId}`;
}

export function printPipelineRun(report: PipelineReport): void {
  const { pipelineRunId, pipeline, status, error, steps, approvals, output, parentId, errorCode } = report;
  print(`${pipelineRunId} ${status}: ${pipeline}, ${formatSpend(report)}${error ? `\n${oneLine(error, 1000)}` : ""}\n`);
  const rows = Object.entries(steps).map(([name, step]) => [
    name,
    step.status,
    step.runId ?? "",
    formatCost(step.costCents),
    oneLine(resultOf(step), RESULT_CHARS),
  ]);
  printTable([["STEP", "STATUS", "RUN", "COST", "RESULT"], ...rows]);
  if (output) print(`\nOutput: ${JSON.stringify(output)}`);
  for (const { approvalId, step } of approvals) say(`${step} waits. ${howToAnswer(approvalId)}`);
  if (status === "completed") say(`See its work with: stint diff ${pipelineRunId}`);
  else if (report.endedAt && !parentId && errorCode !== "trigger_loop")
    say(`Go on with: stint pipeline retry ${pipelineRunId}`);
}

function resultOf({ items, error, answer }: StepReport): string {
  if (!items || error) return [error, items ? "" : answer].filter(Boolean).join(" ");
  return `${items.filter(({ status }) => status === "completed").length} of ${items.length} items done`;
}

export function printPipelines(pipelines: Listed, runs: PipelineRunLog[]): void {
  if (pipelines.length + runs.length === 0)
    return say("There are no pipelines. Add one under pipelines in stint.yaml.");
  const defined = pipelines.map(({ name, steps, on = [], nextRunAt, description = "" }) => [
    name,
    String(Object.keys(steps).length),
    oneLine(on.map(formatTrigger).join(", ") || "by hand", RESULT_CHARS),
    nextRunAt ?? "",
    oneLine(description, RESULT_CHARS),
  ]);
  if (defined.length > 0) printTable([["PIPELINE", "STEPS", "STARTS", "NEXT", "DESCRIPTION"], ...defined]);
  if (runs.length === 0) return;
  if (defined.length > 0) print("");
  const rows = runs.map(({ pipelineRunId, pipeline, status, trigger, startedAt, costCents, error }) => [
    pipelineRunId,
    pipeline,
    status,
    trigger,
    formatAge(startedAt),
    formatCost(costCents),
    oneLine(error ?? "", RESULT_CHARS),
  ]);
  printTable([["RUN", "PIPELINE", "STATUS", "TRIGGER", "STARTED", "COST", "ERROR"], ...rows]);
}

function formatTrigger({ cron, timezone = "UTC", event }: Trigger): string {
  return cron ? `${cron} ${timezone}` : (event ?? "webhook");
}

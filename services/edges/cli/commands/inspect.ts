import type { Command } from "commander";
import type { RunReport } from "../../../../schemas/api/runs.ts";
import type { RunLog, RunStatus } from "../../../../schemas/run.ts";
import { formatAge, formatCost, formatSpend } from "../../format.ts";
import { connect } from "../connect.ts";
import { wholeNumber } from "../options.ts";
import { JSON_OPTION, type JsonOption, oneLine, print, printJson, printTable, say } from "../output.ts";
import { openProgress } from "../render/progress.ts";
import { subcommandsOf } from "../subcommands.ts";
import { localWorkspace } from "../workspace.ts";
import { replay } from "./replay.ts";

interface ListOptions extends JsonOption {
  all?: boolean;
  agent?: string;
  status?: RunStatus;
  limit: number;
  before?: string;
}

export function addInspectCommands(program: Command): void {
  program
    .command("ls")
    .description("list this workspace's runs, newest first")
    .option("--all", "of every workspace")
    .option("--agent <name>", "only this agent's")
    .option("--status <status>", "only those with this status")
    .option("--limit <n>", "at most this many, up to 1000", wholeNumber, 50)
    .option("--before <run>", "only those older than this run")
    .option(...JSON_OPTION)
    .action(list);

  const aboutRun = subcommandsOf(program, "<run>");
  aboutRun("show", "show a run's result, and the log of each run in its chain")
    .option("--turn <n>", "this turn's reply, tool results and file changes instead", wholeNumber)
    .action(show);
  aboutRun("logs", "print what a chain said and did").option("-f, --follow", "go on until it ends").action(logs);
}

async function list({ all, json, ...filter }: ListOptions): Promise<void> {
  const workspace = all ? undefined : (await localWorkspace()).name;
  const { runs } = await (await connect()).call("GET /v1/runs", { query: { ...filter, workspace } });
  if (json) return printJson(runs);
  if (runs.length === 0)
    return say(all ? "No runs." : `No runs in the workspace ${workspace}. See all with: stint ls --all`);
  printTable([
    ["RUN", "STATUS", "LIVENESS", "AGENT", "TURNS", "COST", "STARTED", "TASK"],
    ...runs.map((run) => [
      run.runId,
      statusOf(run),
      run.liveness ?? "",
      run.agent.name,
      String(run.total.turns),
      formatCost(run.total.costCents),
      formatAge(run.requestedAt),
      oneLine(run.task, 50),
    ]),
  ]);
}

function statusOf({ status, waitingFor, retryAt }: RunLog): string {
  if (waitingFor === "pause") return `${status} (paused)`;
  if (retryAt) return `${status} (next try ${new Date(retryAt).toLocaleTimeString("en-GB")})`;
  return waitingFor ? `${status} (waits for ${waitingFor})` : status;
}

async function show(runId: string, { json, turn }: JsonOption & { turn?: number }): Promise<void> {
  if (turn !== undefined) return replay(runId, { json, turn });
  const report = await (await connect()).call("GET /v1/runs/{runId}", { params: { runId } });
  if (json) return printJson(report);
  printTable(factsOf(report).filter((row): row is [string, string] => Boolean(row[1])));
  if (report.answer) print(`\n${report.answer}`);
}

function factsOf(report: RunReport): [string, string | null | undefined][] {
  const [run] = report.runs;
  if (!run) return [];
  const last = report.runs.at(-1) ?? run;
  return [
    ["run", run.runId],
    ["task", oneLine(run.task, 100)],
    ["status", statusOf(run)],
    ["liveness", report.liveness],
    ["error", report.error && `${report.error} (${report.errorFamily}, ${report.errorCode})`],
    ["agent", `${run.agent.name} on ${run.adapter}, woken by ${run.wake.reason}`],
    ["model", run.model],
    ["space", `${run.spaceId} in ${run.workspace}`],
    ["folder", report.workdir],
    ["continues", run.parentRunId],
    ["fork of", run.forkOf && `${run.forkOf.runId}, after turn ${run.forkOf.turn}`],
    ["started", run.startedAt],
    ["ended", run.endedAt],
    ["spent", formatSpend(report)],
    [
      last.adapter === "harness" ? "worker" : "program",
      last.pid ? `process ${last.pid} on ${last.host}${last.logPath ? `, log ${last.logPath}` : ""}` : undefined,
    ],
    ...(report.restarts > 0 ? report.runs : []).map((each, index): [string, string] => [
      `run ${index + 1}`,
      `${each.runId} ${statusOf(each)}: ${formatSpend(each.own)}`,
    ]),
  ];
}

async function logs(runId: string, { json, follow }: JsonOption & { follow?: boolean }): Promise<void> {
  const items = (await connect()).stream("GET /v1/runs/{runId}/stream", { params: { runId }, query: { follow } });
  const progress = json
    ? { show: printJson, close() {} }
    : await openProgress({ stream: process.stdout, brief: false });
  try {
    for await (const item of items) progress.show(item);
  } finally {
    progress.close();
  }
}

import { type Command, InvalidArgumentError } from "commander";
import { StintError } from "../../../../schemas/errors.ts";
import { connect } from "../connect.ts";
import { commaList, wholeNumber } from "../options.ts";
import { JSON_OPTION, type JsonOption, oneLine, print, printJson } from "../output.ts";
import { localWorkspace } from "../workspace.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

interface EventOptions extends JsonOption {
  follow?: boolean;
  type?: string[];
  since?: string;
  afterSeq?: number;
  all?: boolean;
}

export function addEventsCommand(program: Command): void {
  program
    .command("events")
    .description("print this workspace's public events, or a run's journal, one event a line")
    .argument("[run]")
    .option("-f, --follow", "go on with new events; for a run, until it ends")
    .option("--type <types>", "only these, such as AgentRunCompleted,run.started", commaList)
    .option("--since <time>", "from a time such as 2030-01-31T09:00Z, or from 30s, 10m, 2h or 7d ago", pointInTime)
    .option("--after-seq <n>", "only those after this sequence", wholeNumber)
    .option("--all", "of every workspace")
    .option(...JSON_OPTION)
    .action((runId: string | undefined, options: EventOptions) =>
      runId === undefined ? printPublicEvents(options) : printJournal(runId, options),
    );
}

function pointInTime(text: string): string {
  const [, count, unit = ""] = /^(\d{1,5})([smhd])$/.exec(text) ?? [];
  const agoMs = Number(count) * (UNIT_MS[unit] ?? Number.NaN);
  const timeMs = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : Date.now() - agoMs;
  if (Number.isNaN(timeMs))
    throw new InvalidArgumentError("Give a time such as 2030-01-31T09:00Z, or an age such as 10m.");
  return new Date(timeMs).toISOString();
}

async function printPublicEvents({ json, all, type, ...filter }: EventOptions): Promise<void> {
  const query = { ...filter, type: type?.join(","), workspace: all ? undefined : (await localWorkspace()).name };
  for await (const event of (await connect()).stream("GET /v1/events", { query })) {
    if (json) printJson(event);
    else
      print(`${event.time}  ${event.type.padEnd(20)}  ${event.subject}  ${oneLine(JSON.stringify(event.data), 120)}`);
  }
}

async function printJournal(runId: string, options: EventOptions): Promise<void> {
  const { json, all, follow, type, since = "", afterSeq = 0 } = options;
  if (all) throw new StintError("invalid", "usage", "Name a run or give --all, but not both.");
  const events = (await connect()).stream("GET /v1/runs/{runId}/events", { params: { runId }, query: { follow } });
  for await (const event of events) {
    if (event.at < since || event.seq <= afterSeq || (type && !type.includes(event.type))) continue;
    if (json) printJson(event);
    else print(`${event.at}  ${event.type.padEnd(20)}  ${oneLine(JSON.stringify(event.data), 120)}`);
  }
}

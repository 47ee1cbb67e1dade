import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import { messageOf, StintError } from "../../../../schemas/errors.ts";
import type { Verdict } from "../../../../schemas/replay.ts";
import { counted } from "../../format.ts";
import { caller } from "../caller.ts";
import { connect } from "../connect.ts";
import { EXIT_ERROR } from "../exit-codes.ts";
import { wholeNumber } from "../options.ts";
import { JSON_OPTION, type JsonOption, print, printJson, say } from "../output.ts";
import { formatTimeline, formatTurn } from "../render/replay.ts";
import { openSource } from "../replay-source.ts";
import { watchStart } from "./run.ts";

interface ReplayOptions extends JsonOption {
  turn?: number;
  request?: boolean;
  verify?: boolean;
  run?: string;
}

interface ForkOptions extends JsonOption {
  turn: number;
  model?: string;
  detach?: boolean;
  id?: string;
}

export function addReplayCommands(program: Command): void {
  program
    .command("replay")
    .description("step through a chain's turns and decisions, with no model call and no tool")
    .argument("<run>", "a run, or a file from stint export, which needs no server")
    .option("--turn <n>", "only this turn, counted from 1 across the chain", wholeNumber)
    .option("--request", "print what the model was sent at that turn, as JSON")
    .addOption(new Option("--verify", "compare every request with its recorded digest").conflicts(["turn", "request"]))
    .option("--run <id>", "in an export, replay this subagent")
    .option(...JSON_OPTION)
    .action(replay);

  program
    .command("fork")
    .description("start a new run with the conversation and the files as they were after a turn")
    .argument("<run>")
    .argument("[prompt]", "added to the conversation")
    .requiredOption("--turn <n>", "the last turn to keep; 0 starts again", wholeNumber)
    .option("--model <provider/id>", "go on with another model")
    .option("--detach", "print the new run's id and return at once")
    .option("--id <run-id>", "choose the new run's id; asking again with it starts no second run")
    .option(...JSON_OPTION)
    .action(fork);

  program
    .command("export")
    .description("write a chain, its subagents and its images to one file")
    .argument("<run>")
    .option("-o, --output <file>", "RUN.stint.jsonl when not given; - is standard output")
    .option(...JSON_OPTION)
    .action(exportRun);
}

export async function replay(runOrFile: string, { turn, request, verify, run, json }: ReplayOptions): Promise<void> {
  if (request && turn === undefined)
    throw new StintError("invalid", "turn_missing", `Say which request: stint replay ${runOrFile} --turn 1 --request`);
  const source = await openSource(runOrFile, run);
  const show = <Data>(data: Data, format: (data: Data) => string): void =>
    json ? printJson(data) : print(format(data));
  if (verify) {
    const verdict = await source.verify();
    if (verdict.difference) process.exitCode = EXIT_ERROR;
    show(verdict, formatVerdict);
  } else if (turn === undefined) show(await source.timeline(), formatTimeline);
  else if (request) show(await source.request(turn), (sent) => JSON.stringify(sent, null, 2));
  else show(await source.turn(turn), formatTurn);
}

function formatVerdict({ verified, difference }: Verdict): string {
  if (!difference) return `No difference in ${counted(verified, "request")}.`;
  return `The first difference is at turn ${difference.turn}, in ${difference.runId}: ${difference.what}.`;
}

async function fork(runId: string, prompt: string | undefined, options: ForkOptions): Promise<void> {
  const client = await connect();
  const body = { ...caller(), turn: options.turn, prompt, model: options.model, runId: options.id };
  await watchStart(client, client.call("POST /v1/runs/{runId}/forks", { params: { runId }, body }), options);
}

async function exportRun(runId: string, { output, json }: JsonOption & { output?: string }): Promise<void> {
  const [client, { exportLines, readExport }] = await Promise.all([
    connect(),
    import("../../../../infra/journal/export-file.ts"),
  ]);
  const lines = exportLines(client.stream("GET /v1/runs/{runId}/export", { params: { runId } }));
  if (output === "-") return pipeline(lines, process.stdout, { end: false });

  const path = resolve(output ?? `${encodeURIComponent(runId)}.stint.jsonl`);
  const draft = `${path}.${process.pid}.partial`;
  try {
    await pipeline(lines, createWriteStream(draft, { flags: "wx", mode: 0o600, flush: true }));
    const runs = [...(await readExport(draft)).commits.keys()];
    await rename(draft, path);
    if (json) return printJson({ path, runs });
    say(
      `Exported ${counted(runs.length, "run")} with all settings, prompts and output. Look it over before you share it.`,
    );
    print(path);
  } catch (cause) {
    await rm(draft, { force: true }).catch(() => undefined);
    if (cause instanceof StintError) throw cause;
    const message = `Cannot write ${path} (${messageOf(cause)}). Choose another file with --output.`;
    throw new StintError("invalid", "export_unwritable", message, { cause });
  }
}

import { type Command, InvalidArgumentError, Option } from "commander";
import type { PipelineReport, PipelineStatus } from "../../../../schemas/pipeline.ts";
import type { StintClient } from "../../client/client.ts";
import { caller, userName } from "../caller.ts";
import { connect } from "../connect.ts";
import { EXIT_CANCELLED, EXIT_ERROR } from "../exit-codes.ts";
import { onInterrupt } from "../interrupt.ts";
import { numberFrom } from "../options.ts";
import { type JsonOption, printEither, printJson, say } from "../output.ts";
import { formatProgress, printPipelineRun, printPipelines } from "../render/pipeline.ts";
import { subcommandsOf } from "../subcommands.ts";
import { fromWorkspace, localWorkspace, noteWaiting } from "../workspace.ts";

interface WaitOptions extends JsonOption {
  wait?: boolean;
}

interface RunOptions extends WaitOptions {
  input?: Record<string, unknown>;
  inPlace?: boolean;
  key?: string;
}

const WAIT_OPTION = ["--wait", "wait for it to end; Ctrl-C cancels it"] as const;

export function addPipelineCommands(program: Command): void {
  const pipeline = program.command("pipeline").description("run the pipelines of stint.yaml, and look at their runs");
  const command = subcommandsOf(pipeline);

  command("ls", "list this workspace's pipelines and their latest runs")
    .argument("[name]", "only this pipeline")
    .addOption(
      new Option("--status <status>", "only such runs").choices([
        "running",
        "stopping",
        "completed",
        "failed",
        "cancelled",
      ]),
    )
    .option("--limit <n>", "how many runs", numberFrom(1, 1000), 20)
    .action(list);

  command("run", "start a pipeline")
    .argument("<name>")
    .option("--input <name=value>", "an input, as text; name:=value takes JSON; may be repeated", input)
    .option("--in-place", "work in the current folder, and not in a copy of its repository")
    .option("--key <key>", "asking again with the same key starts no second run")
    .option(...WAIT_OPTION)
    .action(run);

  command("show", "show a pipeline run and each step's result")
    .argument("<id>")
    .option("--wait", "wait for it to end; leaving only detaches")
    .action(async (pipelineRunId: string, options: WaitOptions) => {
      const client = await connect();
      if (options.wait) return follow(client, pipelineRunId, options);
      const report = await client.call("GET /v1/pipeline-runs/{pipelineRunId}", { params: { pipelineRunId } });
      return options.json ? printJson(report) : printPipelineRun(report);
    });

  command("cancel", "stop a pipeline run's steps, and end it")
    .argument("<id>")
    .action(async (pipelineRunId: string, { json }: JsonOption) => {
      const report = await cancel(await connect(), pipelineRunId);
      printEither(json, report, `${pipelineRunId} is ${report.status}.`);
    });

  command("retry", "go on from the steps that failed or were cancelled")
    .argument("<id>")
    .option(...WAIT_OPTION)
    .action(async (pipelineRunId: string, options: WaitOptions) => {
      const client = await connect();
      const request = { params: { pipelineRunId }, body: caller() };
      await begin(client, client.call("POST /v1/pipeline-runs/{pipelineRunId}/retry", request), options);
    });
}

function input(text: string, earlier: RunOptions["input"]): RunOptions["input"] {
  const [, name, isJson, value = ""] = /^([^:=]+)(:?)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Write it as NAME=TEXT, or as NAME:=JSON.");
  try {
    return { ...earlier, [name]: isJson ? JSON.parse(value) : value };
  } catch {
    throw new InvalidArgumentError("What follows := is not JSON. For plain text, use = alone.");
  }
}

/** A pipeline that is only in the file so far is listed too, since `run` would send it along. */
async function list(
  only: string | undefined,
  options: JsonOption & { status?: PipelineStatus; limit: number },
): Promise<void> {
  const { json, status, limit } = options;
  const local = await localWorkspace();
  const client = await connect();
  const workspace = local.name;
  const [{ pipelines: inEffect }, { runs }] = await Promise.all([
    client.call("GET /v1/workspaces/{workspace}/pipelines", { params: { workspace } }),
    client.call("GET /v1/pipeline-runs", { query: { workspace, pipeline: only, status, limit } }),
    noteWaiting(client, local),
  ]);
  const unsent = Object.entries(local.settings.pipelines ?? {})
    .filter(([name]) => !inEffect.some((each) => each.name === name))
    .map(([name, each]) => ({ name, ...each, on: [], nextRunAt: null }));
  const pipelines = [...inEffect, ...unsent].filter(({ name }) => name === (only ?? name));
  return json ? printJson({ pipelines, runs }) : printPipelines(pipelines, runs);
}

async function run(pipeline: string, options: RunOptions): Promise<void> {
  const { input: inputs, inPlace, key } = options;
  const local = await localWorkspace();
  const client = await connect();
  await noteWaiting(client, local);
  const body = { ...caller(), ...fromWorkspace(local), folder: local.folder, pipeline, inputs, inPlace, key };
  await begin(client, client.call("POST /v1/pipeline-runs", { body }), options);
}

async function begin(client: StintClient, starting: Promise<PipelineReport>, options: WaitOptions): Promise<void> {
  if (options.wait) {
    onInterrupt("pipeline run", async () => cancel(client, (await starting).pipelineRunId));
    const { pipelineRunId, pipeline } = await starting;
    say(`Pipeline ${pipeline}: ${pipelineRunId}`);
    return follow(client, pipelineRunId, options);
  }
  const report = await starting;
  printEither(options.json, report, report.pipelineRunId);
}

function cancel(client: StintClient, pipelineRunId: string): Promise<PipelineReport> {
  return client.call("POST /v1/pipeline-runs/{pipelineRunId}/cancel", {
    params: { pipelineRunId },
    body: { author: userName() },
  });
}

async function follow(client: StintClient, pipelineRunId: string, { json }: JsonOption): Promise<void> {
  const params = { pipelineRunId };
  const { status: before, steps, approvals } = await client.call("GET /v1/pipeline-runs/{pipelineRunId}", { params });
  // The stream starts at the beginning. Of what has already happened, only an approval that is still open is news.
  const seenUntil =
    Object.values(steps)
      .flatMap(({ startedAt, endedAt }) => endedAt ?? startedAt ?? [])
      .sort()
      .at(-1) ?? "";
  if (before === "running" || before === "stopping") {
    for await (const progress of client.stream("GET /v1/pipeline-runs/{pipelineRunId}/stream", { params })) {
      const isNews = progress.at >= seenUntil || approvals.some(({ approvalId }) => approvalId === progress.approvalId);
      if (isNews && (!json || progress.approvalId)) say(formatProgress(progress));
    }
  }
  const report = await client.call("GET /v1/pipeline-runs/{pipelineRunId}", { params });
  if (json) printJson(report);
  else printPipelineRun(report);
  if (json && report.error) say(`stint: ${report.error}`);
  process.exitCode = report.status === "completed" ? 0 : report.status === "cancelled" ? EXIT_CANCELLED : EXIT_ERROR;
}

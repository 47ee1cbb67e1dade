import type { RunReport, StartedRun } from "../../../schemas/api/runs.ts";
import type { StreamItem } from "../../../schemas/api/stream.ts";
import type { StintClient } from "../client/client.ts";
import { counted, formatEnding } from "../format.ts";
import { hasTerminal, TerminalApprover } from "./approver.ts";
import { exitCodeOf } from "./exit-codes.ts";
import { type JsonOption, print, printJson, say } from "./output.ts";
import { isPartial, openProgress } from "./render/progress.ts";

type FollowOptions = JsonOption & { steps: boolean };

/** Waits for a chain to end, prints its result, and sets the exit code. */
export async function followToEnd(client: StintClient, runId: string, options: FollowOptions): Promise<void> {
  await watchChain(client, runId, options);
  await printResult(client, runId, options);
}

/** The same for whichever run takes a message, since one that is just ending leaves it to a new one. */
export async function followMessage(client: StintClient, sent: StartedRun, options: FollowOptions): Promise<void> {
  let { runId } = sent.run;
  for (;;) {
    await watchChain(client, runId, options);
    const taker = await runTaking(client, sent);
    if (taker === runId) return printResult(client, runId, options);
    say(`${runId} ended before it got the message. Run ${taker} takes it.`);
    runId = taker;
  }
}

export async function runTaking(client: StintClient, { run, steeringId }: StartedRun): Promise<string> {
  if (!steeringId) return run.runId;
  const params = { spaceId: run.spaceId, steeringId };
  return (await client.call("GET /v1/spaces/{spaceId}/steering/{steeringId}", { params })).runId;
}

export async function watchChain(client: StintClient, runId: string, options: FollowOptions): Promise<void> {
  const progress =
    options.steps && !options.json ? await openProgress({ stream: process.stderr, brief: true }) : undefined;
  const approver =
    options.steps && hasTerminal()
      ? new TerminalApprover(client, runId, (talk) => (progress ? progress.alone(talk) : talk()))
      : undefined;
  // The answer and a last error are printed with the result. Only what comes next shows that a segment is neither.
  let held: StreamItem[] = [];
  try {
    for await (const item of client.stream("GET /v1/runs/{runId}/stream", {
      params: { runId },
      query: { follow: true },
    })) {
      approver?.notice(item);
      const mayBeLast = (item.type === "text" && !isPartial(item)) || (item.type === "error" && !item.retryAt);
      if (mayBeLast) held.push(item);
      else if (item.type === "usage" || item.type === "done") progress?.show(item);
      else {
        for (const each of [...held, item]) progress?.show(each);
        held = [];
      }
    }
  } finally {
    await approver?.close();
    progress?.close();
  }
}

async function printResult(client: StintClient, runId: string, options: JsonOption): Promise<void> {
  const report = await client.call("GET /v1/runs/{runId}", { params: { runId } });
  if (options.json) printJson(report);
  else if (report.answer) print(report.answer);
  if (report.error) say(`stint: ${report.error}`);
  if (!options.json) say(formatEnding(report));
  if (!options.json && report.denied.length > 0)
    say(`Guardrails refused ${counted(report.denied.length, "call")}. See why with: stint logs ${runId}`);
  if (!options.json && hasProposed(report)) say("It starts once you approve it. See: stint approvals");
  if (canGoOn(report)) say(`Go on with: stint run --space ${report.spaceId} "continue"`);
  process.exitCode = exitCodeOf(report);
}

function hasProposed({ status, runs: [run] }: RunReport): boolean {
  const proposes = run?.mode === "plan" || run?.mode === "orchestrate";
  return (
    proposes && run.delivered === true && run.relation === "root" && !run.wake.pipelineRunId && status !== "cancelled"
  );
}

function canGoOn({ status }: RunReport): boolean {
  return status !== "completed" && status !== "error";
}

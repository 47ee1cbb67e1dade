import { text as readAll } from "node:stream/consumers";
import { type Command, Option } from "commander";
import type { PlaceWish } from "../../../../schemas/api/place.ts";
import type { MessageOutcome } from "../../../../schemas/api/runs.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { Mode } from "../../../../schemas/mode.ts";
import type { StintClient } from "../../client/client.ts";
import { hasTerminal } from "../approver.ts";
import { connect } from "../connect.ts";
import { followGoal } from "../follow-goal.ts";
import { followMessage, followToEnd, runTaking } from "../follow.ts";
import { onInterrupt } from "../interrupt.ts";
import { lending, type LimitOptions, withLimitOptions } from "../lending.ts";
import { commaList, modeOption, pullRequest, wholeNumber } from "../options.ts";
import { JSON_OPTION, type JsonOption, print, printEither, printJson, say } from "../output.ts";
import { introduce } from "../render/introduction.ts";
import { type LocalWorkspace, localWorkspace, noteWaiting } from "../workspace.ts";

interface RunOptions extends JsonOption, LimitOptions {
  agent?: string;
  mode?: Mode;
  sandbox?: "auto" | "off";
  space?: string;
  continue?: boolean;
  inPlace?: boolean;
  repos?: string[];
  pr?: PlaceWish["pullRequest"];
  approvalTimeout?: number;
  detach?: boolean;
  id?: string;
}

export function addRunCommands(program: Command): void {
  withLimitOptions(program.command("run"))
    .description("give an agent a task, and watch it work")
    .argument("[prompt]", "the task; with - or none, it is read from standard input")
    .option("--agent <name>", "an agent from stint.yaml")
    .option("--space <id>", "go on in this space")
    .addOption(new Option("--continue", "go on in the space of this workspace's latest run").conflicts("space"))
    .addOption(modeOption())
    .option("--in-place", "work in the current folder, and not in a copy of its repository")
    .option("--repos <names>", "copy only these of the workspace's repositories", commaList)
    .option("--pr <[name#]number>", "start from this pull request's head", pullRequest)
    .option("--approval-timeout <seconds>", "how long a call waits for approval; 0 denies it at once", wholeNumber)
    .addOption(new Option("--sandbox <when>", "off runs commands without one").choices(["auto", "off"]))
    .option("--detach", "print the run's id and return at once")
    .option("--id <run-id>", "choose the run's id; asking again with it starts no second run")
    .option(...JSON_OPTION)
    .action(run);

  withLimitOptions(program.command("retry"))
    .description("give the task of a run that has ended to its agent again, and watch it work")
    .argument("<run>")
    .option("--detach", "print the new run's id and return at once")
    .option(...JSON_OPTION)
    .action(retry);

  program
    .command("wait")
    .description("wait for a run to end; leaving only detaches")
    .argument("<run>")
    .option(...JSON_OPTION)
    .action(async (runId: string, options: JsonOption) =>
      followToEnd(await connect(), runId, { ...options, steps: false }),
    );
}

async function run(given: string | undefined, options: RunOptions): Promise<void> {
  const [prompt, workspace] = await Promise.all([readPrompt(given), localWorkspace()]);
  const client = await connect();
  await noteWaiting(client, workspace);
  const lent = lending(workspace, options);
  const starting = client.call("POST /v1/runs", {
    body: {
      ...lent,
      prompt,
      folder: workspace.folder,
      inPlace: options.inPlace,
      repositories: options.repos,
      pullRequest: options.pr,
      mode: options.mode,
      agent: options.agent,
      runId: options.id,
      spaceId: options.continue ? await latestSpace(client, workspace.name) : options.space,
      settings: {
        ...lent.settings,
        sandbox: options.sandbox,
        approval_timeout_seconds: options.approvalTimeout ?? (lacksApprover(options, workspace) ? 0 : undefined),
      },
    },
  });
  await watchStart(client, starting, options);
}

async function retry(runId: string, options: RunOptions): Promise<void> {
  const workspace = await localWorkspace();
  const body = lending(workspace, options);
  const client = await connect();
  await noteWaiting(client, workspace);
  await watchStart(client, client.call("POST /v1/runs/{runId}/retry", { params: { runId }, body }), options);
}

/** Says what applies to a run that is being started, and unless it is to detach, follows it to its end. */
export async function watchStart(
  client: StintClient,
  starting: Promise<MessageOutcome>,
  options: Pick<RunOptions, "json" | "detach" | "space">,
): Promise<void> {
  if (!options.detach) onInterrupt("run", async () => stopChain(client, await starting));
  const started = await starting;
  if (started.outcome === "command" && !options.space) say(`In space ${started.spaceId}`);
  if (started.outcome === "command") return printEither(options.json, started, started.text);
  if (started.outcome === "goal") {
    const { goalId, first } = started;
    say(`Goal ${goalId}\n${introduce(first)}`);
    if (!options.detach) return followGoal(client, goalId, { json: options.json, steps: true });
    const goal = await client.call("GET /v1/goals/{goalId}", { params: { goalId } });
    const { reportOnGoal } = await import("../../../../machines/goal/report.ts");
    return printEither(options.json, reportOnGoal(goal, [first.run]), goalId);
  }
  say(introduce(started));
  if (!options.detach) await followMessage(client, started, { json: options.json, steps: true });
  else if (options.json) printJson(started.run);
  else print(started.run.runId);
}

/** A script that waits for its run cannot be asked, and nothing says that somebody watches the inbox for it. */
function lacksApprover({ detach }: RunOptions, { settings }: LocalWorkspace): boolean {
  const layers = [settings.defaults, ...Object.values(settings.agents ?? {})];
  return !detach && !hasTerminal() && layers.every((layer) => layer?.approval_timeout_seconds === undefined);
}

async function latestSpace(client: StintClient, workspace: string): Promise<string> {
  const [latest] = (await client.call("GET /v1/runs", { query: { workspace, limit: 1 } })).runs;
  if (latest) return latest.spaceId;
  throw new StintError(
    "notFound",
    "nothing_to_continue",
    `The workspace ${workspace} has no run yet. Leave out --continue.`,
  );
}

async function readPrompt(given: string | undefined): Promise<string> {
  const isPiped = given === "-" || (given === undefined && !process.stdin.isTTY);
  const prompt = isPiped ? await readAll(process.stdin) : given;
  if (prompt?.trim()) return prompt;
  throw new StintError("invalid", "prompt_missing", 'Say what the agent should do: stint run "Fix the failing test."');
}

async function stopChain(client: StintClient, started: MessageOutcome): Promise<void> {
  if (started.outcome === "goal")
    await client.call("POST /v1/goals/{goalId}/cancel", { params: { goalId: started.goalId } });
  if (!("run" in started)) return;
  await client.call("POST /v1/runs/{runId}/stop", { params: { runId: await runTaking(client, started) }, body: {} });
}

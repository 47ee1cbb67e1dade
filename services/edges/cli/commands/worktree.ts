import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { FileChange } from "../../../../schemas/worktree.ts";
import type { StintClient } from "../../client/client.ts";
import { counted } from "../../format.ts";
import { connect } from "../connect.ts";
import { JSON_OPTION, type JsonOption, print, printEither, printJson, say, visible } from "../output.ts";

interface ApplyOptions extends JsonOption {
  branch?: string;
  into?: Record<string, string>;
}

/** Call it after the `space` command has been added, since `space rm` joins that. */
export function addWorktreeCommands(program: Command): void {
  program
    .command("diff")
    .description("print all that has changed in a run's space, as a patch")
    .argument("<run>", "a run, a pipeline run or a space")
    .option("--name-status", "list the files instead")
    .option(...JSON_OPTION)
    .action(diff);

  program
    .command("apply")
    .description("merge the work of a run's space into your checkout, whole or not at all")
    .argument("<run>", "a run, a pipeline run or a space")
    .option("--branch <name>", "make a branch with the agent's commits, and leave your files alone")
    .option("--into <name=path>", "another checkout for the repository of this name; may be repeated", destination)
    .option(...JSON_OPTION)
    .action(apply);

  program.commands
    .find((each) => each.name() === "space")
    ?.command("rm")
    .description("reclaim a space's copy; its history stays")
    .argument("<space>", "a space, or one of its runs")
    .option("--force", "even if it holds work that has not been applied")
    .option(...JSON_OPTION)
    .action(remove);
}

function destination(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, path] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  if (!name || !path) throw new InvalidArgumentError("Write it as NAME=PATH.");
  return { ...earlier, [name]: resolve(path) };
}

async function spaceOf(client: StintClient, id: string): Promise<{ spaceId: string }> {
  if (id.startsWith("space_")) return { spaceId: id };
  if (id.startsWith("pipe_")) {
    const { spaceId } = await client.call("GET /v1/pipeline-runs/{pipelineRunId}", { params: { pipelineRunId: id } });
    return { spaceId };
  }
  return { spaceId: (await client.call("GET /v1/runs/{runId}", { params: { runId: id } })).spaceId };
}

async function diff(id: string, { json, nameStatus }: JsonOption & { nameStatus?: boolean }): Promise<void> {
  const client = await connect();
  const found = await client.call("GET /v1/spaces/{spaceId}/diff", { params: await spaceOf(client, id) });
  if (json) return printJson(found);
  if (found.files.length === 0) return say("Nothing has changed.");
  if (nameStatus) return printFiles(found.files);
  // A pipe gets the exact bytes, for git apply. A person gets no character that could hide a line.
  const patch = Buffer.from(found.patch, found.encoding);
  process.stdout.write(process.stdout.isTTY ? patch.toString().split(/\r?\n/).map(visible).join("\n") : patch);
}

async function apply(id: string, { json, ...body }: ApplyOptions): Promise<void> {
  const client = await connect();
  const applied = await client.call("POST /v1/spaces/{spaceId}/apply", { params: await spaceOf(client, id), body });
  const { files, branches, leftBehind, isBusy } = applied;
  if (json) return printJson(applied);
  if (files.length > 0) printFiles(files);
  for (const { checkout, commit } of branches) print(`${checkout}: ${body.branch} is at ${commit.slice(0, 12)}`);
  if (files.length > 0) say(`Applied ${counted(files.length, "file")}. Nothing is staged or committed.`);
  else if (branches.length === 0) say("There is no new work to apply.");
  if (leftBehind.length > 0) say(`Left behind, since they are in no repository: ${leftBehind.join(", ")}`);
  if (isBusy) say("An agent is still at work there. Apply again when it has ended.");
}

async function remove(id: string, { json, force }: JsonOption & { force?: boolean }): Promise<void> {
  const client = await connect();
  const deleted = await client.call("DELETE /v1/spaces/{spaceId}", {
    params: await spaceOf(client, id),
    query: { force },
  });
  printEither(json, deleted, `Deleted ${deleted.spaceId}.`);
}

function printFiles(files: FileChange[]): void {
  print(files.map(({ status, path }) => `${status.padEnd(8)}  ${visible(path)}`).join("\n"));
}

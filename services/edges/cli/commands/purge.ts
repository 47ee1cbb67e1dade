import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { inBrief } from "../../../../infra/worktrees/paths.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { counted } from "../../format.ts";
import { hasTerminal } from "../approver.ts";
import { connect } from "../connect.ts";
import { EXIT_ERROR } from "../exit-codes.ts";
import { JSON_OPTION, type JsonOption, print, printJson, say } from "../output.ts";

interface PurgeOptions extends JsonOption {
  space?: string;
  yes?: boolean;
}

export function addPurgeCommand(program: Command): void {
  program
    .command("purge")
    .description("delete the text of a finished run for good; what it spent stays")
    .argument("[run]", "the run, which goes with its continuations and subagents")
    .option("--space <id>", "every run of this space instead")
    .option("--yes", "do not ask")
    .option(...JSON_OPTION)
    .action(purge);
}

async function purge(runId: string | undefined, { space: spaceId, yes, json }: PurgeOptions): Promise<void> {
  if (!runId === !spaceId) throw new StintError("invalid", "purge_what", "Name either a run, or a space with --space.");
  if (!yes) await confirm(runId ?? `every run of ${spaceId}`);
  const client = await connect();
  const outcome = await (runId
    ? client.call("POST /v1/runs/{runId}/purge", { params: { runId } })
    : client.call("POST /v1/spaces/{spaceId}/purge", { params: { spaceId: spaceId ?? "" } }));

  if (outcome.laterRunIds.length > 0)
    say(
      `Later runs may quote it: ${inBrief(outcome.laterRunIds)}. To purge them too: stint purge --space ${outcome.spaceId}`,
    );
  if (json) printJson(outcome);
  else if (outcome.isFinished) print(`Purged ${runId ?? counted(outcome.runIds.length, "run")}.`);
  if (outcome.isFinished) return;
  say("The purge has not finished, and goes on by itself. The server's log says if it waits for something.");
  process.exitCode = EXIT_ERROR;
}

async function confirm(what: string): Promise<void> {
  if (!hasTerminal())
    throw new StintError("invalid", "purge_unconfirmed", "A purge cannot be undone. Add --yes to go ahead.");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const typed = await terminal.question(`Delete the text of ${what} for good? [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(typed.trim())) throw new StintError("conflict", "purge_declined", "Nothing was purged.");
}

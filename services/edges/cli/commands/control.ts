import type { Command } from "commander";
import { caller } from "../caller.ts";
import { connect } from "../connect.ts";
import { followMessage } from "../follow.ts";
import { type JsonOption, printEither } from "../output.ts";
import { subcommandsOf } from "../subcommands.ts";

export function addControlCommands(program: Command): void {
  const command = subcommandsOf(program, "<run>");

  command("steer", "send a message that the agent gets at its next turn")
    .argument("<text>")
    .option("--wait", "wait for the ending of whichever run takes it")
    .action(async (runId: string, text: string, options: JsonOption & { wait?: boolean }) => {
      const client = await connect();
      const request = { params: { runId }, body: { ...caller(), text } };
      const sent = await client.call("POST /v1/runs/{runId}/steer", request);
      if (!("run" in sent))
        return printEither(options.json, sent, sent.outcome === "command" ? sent.text : sent.goalId);
      if (options.wait) return followMessage(client, sent, { json: options.json, steps: false });
      const { outcome, run, steeringId } = sent;
      const said =
        outcome === "steered"
          ? `${run.runId} gets it at its next turn. If it ends first, a new run does.`
          : `A new run takes it: ${run.runId}`;
      printEither(options.json, { outcome, runId: run.runId, steeringId }, said);
    });

  command("pause", "pause a run at its next turn").action(async (runId: string, options: JsonOption) => {
    const accepted = await (await connect()).call("POST /v1/runs/{runId}/pause", { params: { runId } });
    printEither(options.json, accepted, `${runId} pauses at its next turn. Go on with: stint resume ${runId}`);
  });

  command("resume", "let a paused run go on").action(async (runId: string, options: JsonOption) => {
    printEither(
      options.json,
      await (await connect()).call("POST /v1/runs/{runId}/resume", { params: { runId } }),
      `${runId} goes on.`,
    );
  });

  command("stop", "end a run and its continuations")
    .option("--only", "end just this run; its continuation goes on by itself")
    .action(async (runId: string, options: JsonOption & { only?: boolean }) => {
      const request = { params: { runId }, body: { only: options.only } };
      const accepted = await (await connect()).call("POST /v1/runs/{runId}/stop", request);
      const said = accepted.hadEnded
        ? `${runId} has ended already. Any run that it left at work is stopped.`
        : `Asked ${runId} to stop.`;
      printEither(options.json, accepted, said);
    });
}

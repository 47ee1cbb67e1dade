import type { Command } from "commander";
import { pause } from "../../../../infra/async/pause.ts";
import type { Progress } from "../../../../schemas/api/server.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { counted } from "../../format.ts";
import { connect } from "../connect.ts";
import { JSON_OPTION, type JsonOption, print, printJson } from "../output.ts";

const POLL_MS = 100;
const STALLED_MS = 30_000;
const BAR_CHARS = 30;

export function addRebuildCommand(program: Command): void {
  program
    .command("rebuild")
    .description("recreate the read models from the journal; runs go on meanwhile")
    .option(...JSON_OPTION)
    .action(rebuild);
}

async function rebuild({ json }: JsonOption): Promise<void> {
  const client = await connect();
  let progress = await client.call("POST /v1/server/rebuild", {});
  // A busy journal keeps growing, so the goal is where it stood at the start.
  const { total } = progress;
  let movedAt = performance.now();
  while (progress.done < total) {
    drawBar({ done: progress.done, total });
    await pause(POLL_MS);
    const before = progress.done;
    progress = await client.call("GET /v1/server/projection", {});
    if (progress.done !== before) movedAt = performance.now();
    if (performance.now() - movedAt > STALLED_MS) {
      const message =
        "The read models are not being filled. Start the services that finish the job: stint serve --only projector,presence-roster";
      throw new StintError("unavailable", "projector_missing", message);
    }
  }
  if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  if (json) printJson({ commits: total });
  else print(`Rebuilt the read models from ${counted(total, "commit")}.`);
}

function drawBar({ done, total }: Progress): void {
  if (!process.stderr.isTTY) return;
  const bar = "█".repeat((BAR_CHARS * done) / total).padEnd(BAR_CHARS, "░");
  process.stderr.write(`\r${bar} ${done.toLocaleString("en")} of ${counted(total, "commit")}`);
}

import { existsSync } from "node:fs";
import { z } from "zod";
import type { Command } from "../../../infra/processes/scope.ts";
import { shellWord } from "../../../machines/text/shell-word.ts";
import { StintError } from "../../../schemas/errors.ts";
import { TimeoutSeconds } from "../../../schemas/settings/output.ts";
import { Redactor } from "./output/redact.ts";
import { SpillFile } from "./output/spill-file.ts";
import { type CommandLimits, runCommand, startLimited } from "./run-command.ts";
import { type ToolContext, defineTool } from "./tool.ts";

const STOP_POLL_MS = 50;
const LONE_AMPERSAND = /(?<![&<>|])&(?![&>])/;
const LEFTOVERS_NOTE = "[what this command left running has been ended: start it with background: true to keep it]";

export const bash = defineTool({
  name: "bash",
  description:
    "Run a command with bash in the working folder, and get its output and errors together. Each call is a new shell " +
    "with no terminal and empty input. Long output is cut, and the whole is saved in a file. If $STINT_ATTACH_DIR is " +
    "set, you are shown the images that a command puts there.",
  input: z.strictObject({
    command: z.string().min(1),
    timeout_seconds: TimeoutSeconds.optional().describe("End the command after this long, in place of the default."),
    background: z
      .boolean()
      .optional()
      .describe("For servers and watchers, in place of `&`: return at once, and keep the output in a file."),
  }),
  readOnly: false,
  shellOutput: true,
  async run({ command, timeout_seconds, background }, context) {
    const shell = {
      file: "bash",
      args: ["-c", "--", context.endsLeftovers ? mindingJobs(command, background) : command],
      cwd: context.workdir,
      env: await context.prepareEnvironment(),
    };
    if (background) return startInBackground(shell, { timeoutSeconds: timeout_seconds }, context);
    return runCommand(shell, { timeoutSeconds: timeout_seconds ?? context.settings.timeout_seconds }, context);
  },
});

/** Where jobs end with their shell, a background command waits for its own, and any other says what became of them. */
function mindingJobs(command: string, background = false): string {
  if (!LONE_AMPERSAND.test(command)) return command;
  return `trap '${background ? "wait" : `[ -z "$(jobs -pr)" ] || echo "${LEFTOVERS_NOTE}"`}' EXIT; ${command}`;
}

async function startInBackground(shell: Command, limits: CommandLimits, context: ToolContext): Promise<string> {
  const file = new SpillFile(context.scratchDir);
  const redactor = new Redactor(context.secrets);
  try {
    await file.settled();
    context.signal.throwIfAborted();
    if (file.failure !== undefined) {
      throw new StintError("unavailable", "scratch_unwritable", `Not run: its output has no file. ${file.failure}`);
    }
    const { ending, outputClosed, interrupt } = await startLimited(
      shell,
      limits,
      (chunk) => file.write(redactor.push(chunk)),
      context,
    );
    // A sandboxed command cannot signal another one's processes, but all of them share the scratch folder.
    const stopFile = `${file.path}.stop`;
    const watch = setInterval(() => existsSync(stopFile) && interrupt(), STOP_POLL_MS).unref();
    void Promise.all([ending, outputClosed]).then(([{ notes, exitCode }]) => {
      clearInterval(watch);
      void file.write(redactor.end(Buffer.from(`\n${notes.join("\n") || `[exit code ${exitCode}]`}\n`)));
      return file.close();
    });
    return `Started in the background. It ends with this task, or a moment after \`touch ${shellWord(stopFile)}\`.\n[output: ${file.path}]`;
  } catch (error) {
    await file.close();
    throw error;
  }
}

import { z } from "zod";
import type { Command } from "../../../infra/processes/scope.ts";
import { StintError } from "../../../schemas/errors.ts";
import { TimeoutSeconds } from "../../../schemas/settings/output.ts";
import { Redactor } from "./output/redact.ts";
import { SpillFile } from "./output/spill-file.ts";
import { type CommandLimits, runCommand, startLimited } from "./run-command.ts";
import { type ToolContext, defineTool } from "./tool.ts";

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
      args: ["-c", "--", command],
      cwd: context.workdir,
      env: await context.prepareEnvironment(),
    };
    if (background) return startInBackground(shell, { timeoutSeconds: timeout_seconds }, context);
    return runCommand(shell, { timeoutSeconds: timeout_seconds ?? context.settings.timeout_seconds }, context);
  },
});

async function startInBackground(shell: Command, limits: CommandLimits, context: ToolContext): Promise<string> {
  const file = new SpillFile(context.scratchDir);
  const redactor = new Redactor(context.secrets);
  try {
    await file.settled();
    context.signal.throwIfAborted();
    if (file.failure !== undefined) {
      throw new StintError("unavailable", "scratch_unwritable", `Not run: its output has no file. ${file.failure}`);
    }
    const { pid, ending, outputClosed } = await startLimited(
      shell,
      limits,
      (chunk) => file.write(redactor.push(chunk)),
      context,
    );
    void Promise.all([ending, outputClosed]).then(([{ notes }]) => {
      void file.write(redactor.end(Buffer.from(`\n${notes.join("\n") || "[exit code 0]"}\n`)));
      return file.close();
    });
    return `Started in the background. It ends with this task, or on \`kill -- -${pid}\`.\n[output: ${file.path}]`;
  } catch (error) {
    await file.close();
    throw error;
  }
}

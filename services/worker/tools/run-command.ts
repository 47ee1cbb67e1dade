import { onAbort } from "../../../infra/async/abort.ts";
import { setAwakeTimeout } from "../../../infra/async/awake-clock.ts";
import type { OutputSink } from "../../../infra/processes/pipe-reader.ts";
import type { Command, StartedCommand } from "../../../infra/processes/scope.ts";
import { messageOf } from "../../../schemas/errors.ts";
import type { ToolContext, ToolReply } from "./tool.ts";

const MAX_OUTPUT_BYTES = 2 ** 30;

/** As from timeout(1). */
const TIMEOUT_EXIT_CODE = 124;

export interface CommandLimits {
  timeoutSeconds: number | undefined;
  maxOutputBytes?: number;
}

export interface CommandEnding extends ToolReply {
  exitCode: number;
  notes: string[];
}

interface LimitedCommand extends Pick<StartedCommand, "outputClosed"> {
  /** When the command was cut short, this waits until all of its processes are gone. */
  ending: Promise<CommandEnding>;
  interrupt: () => void;
}

/** Starts a command that is ended when it passes a limit. The limit on output also binds what it leaves running. */
export async function startLimited(
  command: Command,
  { timeoutSeconds, maxOutputBytes = MAX_OUTPUT_BYTES }: CommandLimits,
  sink: OutputSink,
  { processes }: Pick<ToolContext, "processes">,
): Promise<LimitedCommand> {
  const { promise: cut, resolve: cutShort } = Promise.withResolvers<Partial<CommandEnding>>();
  const limitNote = (limit: string): string[] => [`[${limit}: command interrupted, output incomplete]`];

  let bytes = 0;
  const started = await processes.startCommand(command, (chunk) => {
    bytes += chunk.length;
    if (bytes <= maxOutputBytes) return sink(chunk);
    cutShort({ notes: limitNote(`output limit ${maxOutputBytes} B`) });
    return undefined;
  });
  const timedOut = { exitCode: TIMEOUT_EXIT_CODE, notes: limitNote(`timeout ${timeoutSeconds}s`) };
  const cancelTimeout = timeoutSeconds ? setAwakeTimeout(() => cutShort(timedOut), timeoutSeconds * 1000) : undefined;

  const ended = cut.then(async ({ exitCode, notes = [] }): Promise<CommandEnding> => {
    try {
      await started.end();
      const ownCode = await started.exited;
      return { exitCode: exitCode ?? ownCode, notes, isError: true };
    } catch (error) {
      return { exitCode: exitCode ?? 1, notes: [...notes, `[${messageOf(error)}]`], isError: true };
    }
  });
  const ending = Promise.race([cut, started.exited]).then((first) => {
    cancelTimeout?.();
    if (typeof first !== "number") return ended;
    return { exitCode: first, notes: first === 0 ? [] : [`[exit code ${first}]`], isError: first !== 0 };
  });
  return { outputClosed: started.outputClosed, ending, interrupt: () => cutShort({}) };
}

/** Runs a command to its end and prints its output. An abort ends it, and then throws. */
export async function runCommand(
  command: Command,
  limits: CommandLimits,
  context: ToolContext,
): Promise<CommandEnding> {
  context.signal.throwIfAborted();
  const { ending, interrupt } = await startLimited(command, limits, context.print, context);
  const releaseWatchdog = context.holdWatchdog();
  const stopListening = onAbort(context.signal, interrupt);
  const outcome = await ending;
  stopListening();
  releaseWatchdog();
  if (outcome.isError) context.signal.throwIfAborted();
  return outcome;
}

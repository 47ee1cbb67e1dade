import { abandonOnAbort } from "../../../infra/async/abort.ts";
import type { ToolCall, ToolResult } from "../../../schemas/conversation.ts";
import { messageOf } from "../../../schemas/errors.ts";
import { attachDirOf, collectAttachments } from "./output/attachments.ts";
import { Capture } from "./output/capture.ts";
import { type Presentation, presentResult } from "./output/present.ts";
import { createScratchDir } from "./output/scratch.ts";
import type { CallContext, Tool, ToolContext, ToolReply } from "./tool.ts";

/** Time for a tool to end its processes, inside the second that a stop may take. */
const ABORT_GRACE_MS = 700;

const failure = (output: string): ToolReply => ({ output, isError: true });

/** Runs one call and turns whatever comes of it into a result that is safe to store and to send. Never rejects. */
export async function callTool(tools: readonly Tool[], call: ToolCall, context: CallContext): Promise<ToolResult> {
  const { settings, scratchDir, signal } = context;
  const capture = new Capture(context);
  let attachDir: string | undefined;
  const tool = tools.find(({ name }) => name === call.name);
  const presentation = presentationFor(context, tool?.shellOutput === true);
  const toolContext: ToolContext = {
    ...context,
    maxResultChars: presentation.maxResultChars,
    print: (output: string | Buffer) => capture.print(output),
    prepareEnvironment: async () => {
      attachDir = settings.attachments ? attachDirOf(context) : undefined;
      await createScratchDir(attachDir ?? scratchDir);
      return attachDir === undefined ? context.env : { ...context.env, STINT_ATTACH_DIR: attachDir };
    },
  };

  const reply = tool ? await run(tool, call, toolContext) : unknownTool(call, tools);
  const captured = capture.finish(reply.output);
  const hasFiles = (attachDir !== undefined || reply.images !== undefined) && !signal.aborted;
  const files = hasFiles ? await collectAttachments(reply.images ?? [], attachDir, context) : undefined;

  const result = await presentResult(captured, [...(reply.notes ?? []), ...(files?.notes ?? [])], presentation);
  return {
    isError: reply.isError ?? false,
    ...result,
    ...(reply.exitCode !== undefined && { exitCode: reply.exitCode }),
    ...(files && files.attachments.length > 0 && { attachments: files.attachments }),
  };
}

/** For a result that comes later than its tool's own work. */
export function presentText(text: string, context: CallContext): ReturnType<typeof presentResult> {
  return presentResult(new Capture(context).finish(text), [], presentationFor(context, false));
}

function presentationFor({ settings, maxResultChars, secrets }: CallContext, isShellOutput: boolean): Presentation {
  return {
    maxResultChars: Math.min(maxResultChars, settings.max_result_chars, settings.max_process_chars),
    maxRawChars: settings.max_process_chars,
    reduce: settings.reduce_output && isShellOutput,
    secrets,
  };
}

function unknownTool(call: ToolCall, tools: readonly Tool[]): ToolReply {
  const names = tools.map(({ name }) => name).join(", ") || "none";
  return failure(`Not run: there is no tool named ${JSON.stringify(call.name)}. The tools are: ${names}.`);
}

async function run(tool: Tool, call: ToolCall, context: ToolContext): Promise<ToolReply> {
  const { signal } = context;
  if (signal.aborted) return failure("Not run: the run was interrupted first.");
  if (call.malformed !== undefined) {
    return failure(`Not run: the arguments were unusable (${call.malformed}). Call again with one whole JSON object.`);
  }
  try {
    const parsed = parseInput(tool, call.input);
    if (!parsed.success) {
      const problems = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "arguments"}: ${message}`);
      return failure(`Not run: the arguments for ${tool.name} are invalid.\n${problems.join("\n")}`);
    }
    const running = tool.run(parsed.data, context);
    const reply = running instanceof Promise ? await abandonOnAbort(running, signal, ABORT_GRACE_MS) : running;
    return typeof reply === "string" ? { output: reply } : { ...reply };
  } catch (error) {
    if (!signal.aborted) return failure(messageOf(error));
    return { isError: true, notes: ["[interrupted: the call did not finish, output incomplete]"] };
  }
}

/** Some models write null for an argument that they mean to leave out. */
export function parseInput(tool: Tool, input: ToolCall["input"]): ReturnType<Tool["input"]["safeParse"]> {
  const parsed = tool.input.safeParse(input);
  if (parsed.success) return parsed;
  return tool.input.safeParse(Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)));
}

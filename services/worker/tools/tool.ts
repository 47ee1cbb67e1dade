import { z } from "zod";
import type { Environment } from "../../../infra/processes/environment.ts";
import type { ProcessScope } from "../../../infra/processes/scope.ts";
import type { ToolDefinition } from "../../../schemas/conversation.ts";
import type { RunSettings } from "../../../schemas/settings/agent.ts";

/** What the worker gives `callTool`. One object can serve all the calls of a run. */
export interface CallContext {
  /** Where relative paths start. */
  workdir: string;
  /** What file tools may touch, where that is more than `workdir`. */
  root?: string;
  /** The chain's scratch folder. It is created when first needed. */
  scratchDir: string;
  settings: RunSettings;
  /** What the model may see of one result. On a small model it is lower than the setting. */
  maxResultChars: number;
  signal: AbortSignal;
  /** Added to the environment of every process. */
  env: Environment;
  /** Values that no result, live output or output file may show. Pass the same array each time. */
  secrets: readonly string[];
  processes: ProcessScope;
  /** True under a sandbox that ends all of a command's processes with the first one. */
  endsLeftovers?: boolean;
  /** Output of a call that is still running: at most ten pieces a second, of at most 4 KB each. */
  onOutput: (text: string) => void;
  /** Says that the tool is inside a time-out of its own, which is not silence, until it calls what this returns. */
  holdWatchdog: () => () => void;
  /** Stores an attachment and returns its name. */
  putBlob: (bytes: Uint8Array) => Promise<string>;
}

/** What a tool is given for one call. */
export interface ToolContext extends Omit<CallContext, "onOutput" | "putBlob"> {
  /** Adds to the result, and shows it to live viewers. A tool that prints much waits for the promise, if it gets one. */
  print: (output: string | Buffer) => Promise<void> | undefined;
  /**
   * Creates the scratch folder and returns the environment for a process. That includes STINT_ATTACH_DIR, whose files
   * go to the model when this call ends.
   */
  prepareEnvironment: () => Promise<Environment>;
}

export interface ToolReply {
  /** Follows what was printed. */
  output?: string;
  isError?: boolean;
  exitCode?: number;
  /** Short lines after the output, which no cut removes. */
  notes?: readonly string[];
  /** Images for the model. */
  images?: readonly { name: string; bytes: Uint8Array }[];
}

export interface Tool<Input = unknown> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** Shown to the model in place of `input`, for a tool that comes with a JSON Schema. */
  inputSchema?: ToolDefinition["inputSchema"];
  /** True when it changes nothing, and so is safe to repeat after a crash. */
  readOnly: boolean;
  /** True when its output is a shell's, to which `reduce_output` applies. */
  shellOutput?: boolean;
  /** The model reads the message of what it throws. When `context.signal` aborts, it should stop and throw. */
  run(input: Input, context: ToolContext): string | ToolReply | Promise<string | ToolReply>;
}

/** Infers the type of `run`'s input from the schema. */
export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  return tool;
}

export function definitionOf({ name, description, input, inputSchema }: Tool): ToolDefinition {
  if (inputSchema) return { name, description, inputSchema };
  const { $schema: _, ...schema } = z.toJSONSchema(input, {
    io: "input",
    override: ({ jsonSchema }) => {
      // zod gives every integer this bound, which would cost tokens in every request.
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return { name, description, inputSchema: schema };
}

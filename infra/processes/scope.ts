import type { Readable, Writable } from "node:stream";
import type { Environment } from "./environment.ts";
import type { OutputSink } from "./pipe-reader.ts";

/** One worker's hold on one run. */
export interface Owner {
  rootRunId: string;
  runId: string;
  epoch: number;
}

export interface Command {
  file: string;
  args: readonly string[];
  cwd: string;
  /** Added to the clean environment. */
  env: Environment;
}

/** Rewrites each command of a scope, as a sandbox does. It is given the whole environment and returns it whole. */
export type Wrap = (command: Command) => Command;

export interface Started {
  /** Also the id of its process group. */
  pid: number;
  /** The exit code as a shell gives it, so 128 plus the number of a fatal signal. Never rejects. */
  exited: Promise<number>;
  /** Resolves once the process and all that it started are gone. */
  end: () => Promise<void>;
}

export interface StartedCommand extends Started {
  /** Resolves when no more output can come. That is after `exited` if the command left processes behind. */
  outputClosed: Promise<void>;
}

interface StartedProgram extends Started {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
}

/** Starts the processes of one owner. Each has a session of its own, and so no terminal. */
export interface ProcessScope {
  readonly owner: Owner;
  /** Standard input is empty. `sink` gets output and errors in the order written, and has them before `exited`. */
  startCommand(command: Command, sink: OutputSink): Promise<StartedCommand>;
  /** For a program to talk to, such as an MCP server. The caller must read both `stdout` and `stderr`. */
  startProgram(command: Command): Promise<StartedProgram>;
  /** Ends this owner's processes, background ones too. */
  endRunning(): Promise<void>;
  /** Does the same, and refuses new ones. For an owner that has been fenced. */
  end(): Promise<void>;
}

import type { SyntaxNode } from "unbash";
import type { Expander } from "./expand.ts";

/** One thing that a line may do. `text` is how the line spells it. */
export type Step = { text: string } & (
  | { kind: "command"; argv: readonly string[] }
  | { kind: "redirection"; paths: readonly string[]; writes: boolean }
  | { kind: "unreadable" }
);

/** What reading a command needs from the reader of the line around it. */
export type Shell = Expander & {
  readonly root: string;
  record(step: Step): void;
  quote(node: SyntaxNode): string;
  /** Reads text that is run as commands, on behalf of the command spelled `by`. */
  readScript(script: string, stdin: string, by: string): string;
  callFunction(name: string, args: readonly string[], stdin: string): void;
  /** For what runs in a process of its own, and so changes nothing in this one. */
  apart(read: () => string): string;
  /** Spends `cost`, and reads one level deeper. */
  nested(cost: number, read: () => string): string;
};

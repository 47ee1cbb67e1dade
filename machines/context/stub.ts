import { lastChars } from "../text/cut.ts";
import { type Entry, entryOf, type Origin } from "./state.ts";

const COMMAND_END_CHARS = 80;

/** A tool result as its stub. Any other entry is given back as it is. */
export function stubbed(entry: Entry): Entry {
  const { message, origin } = entry;
  if (message.role !== "tool" || !origin) return entry;
  const { callId, name, isError } = message;
  return entryOf({ role: "tool", callId, name, output: stubText(origin), isError });
}

function stubText({ call, chars, exitCode, spillPath }: Origin): string {
  const { command } = call.input;
  const facts = [
    `${call.name} result pruned`,
    `${chars} characters`,
    exitCode !== undefined && `exit code ${exitCode}`,
    typeof command === "string" ? `command: ${endOf(command)}` : `arguments: ${endOf(JSON.stringify(call.input))}`,
  ];
  return `[${facts.filter(Boolean).join(", ")}]${spillNote(spillPath)}`;
}

export function spillNote(spillPath: string | undefined): string {
  return spillPath ? `\n[full output: ${spillPath}]` : "";
}

function endOf(text: string): string {
  return text.length <= COMMAND_END_CHARS ? text : `…${lastChars(text, COMMAND_END_CHARS)}`;
}

import type { Message } from "../../schemas/conversation.ts";
import { priorTailOf } from "../run/prior-tail.ts";
import type { RunState } from "../run/state.ts";
import { excerpt } from "../text/cut.ts";

const MAX_INPUT_CHARS = 300;

/** What the agent's conversation holds of this run: nothing, its past up to a stop, or everything. */
export type Memory = "none" | "resumed" | "whole";

type ToolMessage = Extract<Message, { role: "tool" }>;

export function resultsOfLastReply({ conversation }: RunState): ToolMessage[] {
  return conversation.entries.map(({ message }) => message).filter((message) => message.role === "tool");
}

/** The next prompt for an outside agent. It ends with the messages that await it, from the one at `from`. */
export function nextPrompt(state: RunState, memory: Memory, from: number): string {
  const { untold, tail } = state.run.context;
  const blocks = { none: opening, resumed: resumption, whole: () => [] }[memory]();
  return [...blocks, ...untold.slice(from)].join("\n\n").toWellFormed();

  function opening(): string[] {
    const task = state.conversation.task.message.text;
    if (tail.length === 0) return [task];
    return [task, `[Stint] You were stopped, and your conversation is lost. It ended like this:\n${priorTailOf(tail)}`];
  }

  function resumption(): string[] {
    return ["[Stint] You were stopped, and now go on with your task.", ...failuresOfLastReply(state)];
  }
}

/**
 * What came of the calls that failed, which an agent that was stopped or refused has not been told. A crash may have
 * kept the call itself out of the agent's transcript, so its id alone would say nothing.
 */
export function failuresOfLastReply(state: RunState): string[] {
  const calls = state.conversation.entries
    .flatMap(({ message }) => (message.role === "assistant" ? message.parts : []))
    .filter((part) => part.type === "toolCall");
  return resultsOfLastReply(state)
    .filter(({ isError }) => isError)
    .map(({ name, callId, output }) => {
      const input = JSON.stringify(calls.find(({ id }) => id === callId)?.input ?? {});
      return `Your call of ${name} (${callId}) with ${excerpt(input, MAX_INPUT_CHARS)}: ${output}`;
    });
}

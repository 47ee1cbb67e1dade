import type { Message } from "../../schemas/conversation.ts";
import type { RunData, RunEvent } from "../../schemas/events/run.ts";
import { isOutside } from "../adapters/support.ts";
import { calibrate } from "./estimate.ts";
import { afterFork } from "./fork.ts";
import { ceilingOf } from "./limits.ts";
import { afterOverflow } from "./overflow.ts";
import { pinnedBlock } from "./recap.ts";
import { afterPruning, afterSummary } from "./reshape.ts";
import { type Conversation, type Entry, entryOf, lastReplyIndex, userEntry, weightOf } from "./state.ts";
import { requestTokens } from "./tokens.ts";

/** Only `context.pruned` and `context.summarised` change what was already sent. Every other event appends. */
export function evolveConversation(conversation: Conversation, event: RunEvent): Conversation {
  switch (event.type) {
    case "run.requested":
      return requested(conversation, event.data);
    case "run.started":
      return started(conversation, event.data);
    case "context.forked":
      return afterFork(conversation, event.data);
    case "steering.delivered":
      return told(conversation, event.data.messages);
    case "advice.given":
      return told(conversation, [event.data]);
    case "model.replied":
      return replied(isOutside(conversation.frame.settings) ? emptied(conversation) : conversation, event.data);
    case "model.failed":
      if (event.data.kind !== "overflow") return conversation;
      return { ...conversation, window: afterOverflow(conversation, event.data.windowTokens) };
    case "tool.completed":
      return answered(conversation, event.data);
    case "context.pinned":
      return { ...conversation, pinned: event.data.summary };
    case "context.pruned":
      return afterPruning(conversation, event.data);
    case "context.summarised":
      return afterSummary(conversation, event.data);
    default:
      return conversation;
  }
}

function requested(conversation: Conversation, request: RunData<"run.requested">): Conversation {
  const { settings, restartAttempt, handover } = request;
  return withTask(
    { ...conversation, frame: { ...conversation.frame, settings, restartAttempt, handover } },
    request.task,
  );
}

function started(conversation: Conversation, setup: RunData<"run.started">): Conversation {
  const sized = { ...conversation, window: { ...conversation.window, tokens: setup.windowTokens } };
  const { priorTail, pinned } = conversation.frame.handover ?? {};
  const blocks = [
    setup.system,
    setup.todo && `<todo>\n${setup.todo}\n</todo>`,
    priorTail && `<prior_tail>\n${priorTail}\n</prior_tail>`,
    pinned && pinnedBlock(pinned, ceilingOf(sized) / 4),
  ];
  const system = blocks.filter(Boolean).join("\n\n").toWellFormed();
  const weight = requestTokens({ system, tools: setup.tools, messages: [] });
  const frame = { ...conversation.frame, system, tools: setup.tools, weight };
  const framed = { ...sized, frame, weight: conversation.weight - conversation.frame.weight + weight };
  return setup.task === undefined ? framed : withTask(framed, setup.task);
}

function withTask(conversation: Conversation, text: string): Conversation {
  const { restartAttempt } = conversation.frame;
  const task = userEntry(restartAttempt > 0 ? `[Auto-continuation ${restartAttempt}]\n\n${text}` : text);
  return { ...conversation, task, weight: conversation.weight - conversation.task.weight + task.weight };
}

function told(conversation: Conversation, messages: readonly { text: string }[]): Conversation {
  const added = messages.map(({ text }) => userEntry(text));
  return withEntries(conversation, added);
}

/** An outside agent keeps its own history, so only what has happened since its last reply is of use here. */
function emptied(conversation: Conversation): Conversation {
  return { ...conversation, entries: [], weight: conversation.weight - weightOf(conversation.entries) };
}

function replied(conversation: Conversation, { parts, usage }: RunData<"model.replied">): Conversation {
  const { frame, weight, window } = conversation;
  // Providers refuse a message without content.
  const added = parts.length > 0 ? [entryOf({ role: "assistant", model: frame.settings.model, parts })] : [];
  return Object.assign(withEntries(conversation, added), {
    replies: conversation.replies + 1,
    calibration: calibrate(conversation.calibration, weight, usage),
    window: window.overflows === 0 ? window : { ...window, overflows: 0, refused: false },
  });
}

/** Results stand in the order of their calls, whenever they finish: some endpoints match them by position. */
function answered(conversation: Conversation, result: RunData<"tool.completed">): Conversation {
  const { entries } = conversation;
  const { callId, name, isError, exitCode, spillPath, attachments } = result;
  const replyIndex = lastReplyIndex(entries);
  const reply = entries[replyIndex]?.message;
  let index = replyIndex + 1;
  for (const call of reply?.role === "assistant" ? reply.parts : []) {
    if (call.type !== "toolCall") continue;
    if (call.id === callId) {
      const message: Message = { role: "tool", callId, name, output: result.output.toWellFormed(), isError };
      if (attachments?.length) message.attachments = attachments;
      const origin = { call, chars: result.output.length, exitCode, spillPath };
      return withEntries(conversation, [entryOf(message, origin)], index);
    }
    if (entries[index]?.origin?.call === call) index++;
  }
  return conversation;
}

/** A fresh copy with more entries. It names every field, as spreading the state costs more than the rest of a turn. */
function withEntries(before: Conversation, added: Entry[], index: number = before.entries.length): Conversation {
  const { frame, task, recap, summary, pinned, replies, calibration, window } = before;
  const entries = before.entries.toSpliced(index, 0, ...added);
  const weight = before.weight + weightOf(added);
  return { frame, task, recap, entries, weight, summary, pinned, replies, calibration, window };
}

import type {
  LanguageModelV4FunctionTool,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4ToolResultPart,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import type { Attachment, Message, ModelRequest, ReplyPart, ToolDefinition } from "../../schemas/conversation.ts";
import type { UserPart } from "./images.ts";
import { wireName } from "./tool-calls.ts";

type AssistantPart = Extract<LanguageModelV4Message, { role: "assistant" }>["content"][number];

const isBlank = (text: string): boolean => !/\S/.test(text);

/** Providers refuse empty text and lone surrogates. */
function sendable(text: string, placeholder: string): string {
  return isBlank(text) ? placeholder : text.toWellFormed();
}

function assistantPart(part: ReplyPart, own: boolean): AssistantPart | undefined {
  const providerOptions = own ? (part.providerData as SharedV4ProviderOptions | undefined) : undefined;
  switch (part.type) {
    case "text":
      return isBlank(part.text) ? undefined : { type: "text", text: part.text.toWellFormed(), providerOptions };
    case "thinking":
      return own ? { type: "reasoning", text: part.text, providerOptions } : undefined;
    case "toolCall":
      return {
        type: "tool-call",
        toolCallId: part.id,
        toolName: wireName(part.name),
        input: part.input,
        providerOptions,
      };
  }
}

function assistantContent(parts: readonly ReplyPart[], own: boolean): AssistantPart[] {
  const content = parts.map((part) => assistantPart(part, own)).filter((part) => part !== undefined);
  // Thinking that leads to nothing is refused, as an empty message is.
  return content.some(({ type }) => type !== "reasoning") ? content : [{ type: "text", text: "(no reply)" }];
}

function toolResult({ callId, name, output, isError }: Message & { role: "tool" }): LanguageModelV4ToolResultPart {
  return {
    type: "tool-result",
    toolCallId: callId,
    toolName: wireName(name),
    output: { type: isError ? "error-text" : "text", value: sendable(output, "(no output)") },
  };
}

/** Joins neighbouring texts, since some servers take a user's message only as one string. */
function addUserPart(parts: UserPart[], part: UserPart): void {
  const last = parts.at(-1);
  if (last?.type === "text" && part.type === "text") last.text += `\n\n${part.text}`;
  else parts.push(part);
}

/**
 * Between two replies come all the results and then one user message. That message also carries the results' images,
 * because Chat Completions takes none in a result, and Anthropic's client none in a failed one.
 */
export function buildPrompt(
  request: ModelRequest,
  imageParts: (image: Attachment) => UserPart[],
): LanguageModelV4Prompt {
  const prompt: LanguageModelV4Prompt = [];
  if (!isBlank(request.system)) prompt.push({ role: "system", content: request.system.toWellFormed() });

  let userParts: UserPart[] = [];
  const endUserTurn = (): void => {
    if (userParts.length === 0) return;
    prompt.push({ role: "user", content: userParts });
    userParts = [];
  };

  for (const message of request.messages) {
    if (message.role === "user") addUserPart(userParts, { type: "text", text: sendable(message.text, "(empty)") });
    else if (message.role === "tool") {
      prompt.push({ role: "tool", content: [toolResult(message)] });
      for (const part of message.attachments?.flatMap(imageParts) ?? []) addUserPart(userParts, part);
    } else {
      endUserTurn();
      const content = assistantContent(message.parts, message.model === request.model);
      const last = prompt.at(-1);
      if (last?.role === "assistant") last.content.push(...content);
      else prompt.push({ role: "assistant", content });
    }
  }
  endUserTurn();
  return prompt;
}

export function buildTool({ name, description, inputSchema }: ToolDefinition): LanguageModelV4FunctionTool {
  return { type: "function", name: wireName(name), description: description.toWellFormed(), inputSchema };
}

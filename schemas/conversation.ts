import { z } from "zod";
import { Count } from "./names.ts";

/** What a provider needs to be sent back with a part, such as a thinking signature. Keyed by provider. */
const ProviderData = z.record(z.string(), z.record(z.string(), z.unknown()));

export const ToolCall = z.object({
  type: z.literal("toolCall"),
  id: z.string().min(1),
  name: z.string(),
  input: z.record(z.string(), z.unknown()),
  malformed: z.string().optional().describe("Why the arguments were unusable. The input is then empty."),
  providerData: ProviderData.optional(),
});
export type ToolCall = z.infer<typeof ToolCall>;

export const ReplyPart = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string(), providerData: ProviderData.optional() }),
  z.object({ type: z.literal("thinking"), text: z.string(), providerData: ProviderData.optional() }),
  ToolCall,
]);
export type ReplyPart = z.infer<typeof ReplyPart>;

/** An image for the model. Its bytes are in the object store, under `blob`. */
export const Attachment = z.object({ name: z.string(), mediaType: z.string(), bytes: Count, blob: z.string() });
export type Attachment = z.infer<typeof Attachment>;

export const ToolResult = z.object({
  output: z.string().describe("What the model sees."),
  isError: z.boolean(),
  exitCode: z.int().optional(),
  rawOutput: z.string().optional().describe("What the call printed, up to max_process_chars, where that differs."),
  spillPath: z.string().optional().describe("The file with the whole output, when anything was cut."),
  attachments: z.array(Attachment).optional(),
});
export type ToolResult = z.infer<typeof ToolResult>;

export const ToolDefinition = z.object({
  name: z.string(),
  description: z.string(),
  inputSchema: z.record(z.string(), z.unknown()),
});
export type ToolDefinition = z.infer<typeof ToolDefinition>;

export const Message = z.discriminatedUnion("role", [
  z.object({ role: z.literal("user"), text: z.string() }),
  z.object({
    role: z.literal("assistant"),
    model: z.string().describe("Wrote the parts. Another model must not be sent their thinking or provider data."),
    parts: z.array(ReplyPart).readonly(),
  }),
  z.object({
    role: z.literal("tool"),
    callId: z.string(),
    name: z.string(),
    output: z.string(),
    isError: z.boolean(),
    attachments: z.array(Attachment).optional(),
  }),
]);
export type Message = z.infer<typeof Message>;

/** Everything that a model is sent, in Stint's own format. */
export const ModelRequest = z.object({
  model: z.string(),
  system: z.string(),
  messages: z.array(Message).readonly(),
  tools: z.array(ToolDefinition).readonly(),
  toolChoice: z.enum(["auto", "none"]).describe("With none the model may call no tool."),
});
export type ModelRequest = z.infer<typeof ModelRequest>;

export const RequestDigest = z.string().describe("Of the request that the model was handed. Replay checks it.");

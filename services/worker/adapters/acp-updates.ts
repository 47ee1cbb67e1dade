import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { AnnouncedCall } from "../../../machines/adapters/calls.ts";
import type { Report } from "../../../machines/adapters/reports.ts";
import { RequestBody as JsonObject } from "../../../machines/adapters/wire.ts";

/** Turns an ACP agent's updates into reports. An update holds only what has changed, so unfinished calls are kept. */
export class AcpUpdates {
  readonly #calls = new Map<string, ToolCallUpdate>();

  reportsIn(update: SessionUpdate): Report[] {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        if (update.content.type !== "text") return [];
        const type = update.sessionUpdate === "agent_message_chunk" ? "text" : "thinking";
        return [{ type: "said", part: { type, text: update.content.text } }];
      }
      case "tool_call":
      case "tool_call_update": {
        const { id, name, input } = this.merge(update);
        const said: Report = { type: "said", part: { type: "toolCall", id, name, input } };
        if (update.status !== "completed" && update.status !== "failed") return [said];
        const output = outputOf(this.#calls.get(id) ?? update);
        this.#calls.delete(id);
        return [said, { type: "finished", callId: id, output, isError: update.status === "failed" }];
      }
      default:
        return [];
    }
  }

  merge(update: ToolCallUpdate): AnnouncedCall {
    const { toolCallId: id } = update;
    const known = this.#calls.get(id);
    const changes = Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null));
    // Later titles tell of the call's progress.
    const call: ToolCallUpdate = { toolCallId: id, ...known, ...changes, title: known?.title ?? update.title };
    this.#calls.set(id, call);
    const diffs = call.content?.filter((each) => each.type === "diff") ?? [];
    return {
      id,
      name: call.name ?? call.title ?? call.kind ?? "tool",
      input: JsonObject.catch({}).parse(call.rawInput),
      kind: call.kind ?? undefined,
      paths: [...(call.locations ?? []), ...diffs].map(({ path }) => path),
    };
  }
}

function outputOf({ content, rawOutput }: ToolCallUpdate): string {
  const texts = content?.flatMap((each) =>
    each.type === "content" && each.content.type === "text" ? each.content.text : [],
  );
  if (texts?.length) return texts.join("\n");
  return typeof rawOutput === "string" ? rawOutput : (JSON.stringify(rawOutput) ?? "");
}

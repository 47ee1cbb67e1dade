import type { ToolCall, ToolResult } from "../../../schemas/conversation.ts";
import type { RunData, RunEvent } from "../../../schemas/events/run.ts";

/** An event with only the fields that liveness reads. */
export const event = <Type extends RunEvent["type"]>(type: Type, data: Partial<RunData<Type>> = {}) =>
  ({ type, data, at: "2026-01-01T00:00:00.000Z" }) as unknown as RunEvent;

export type Step = Partial<ToolResult> & { input: ToolCall["input"] };

export const step = (command: string, result: Partial<ToolResult> = {}): Step => ({ input: { command }, ...result });

/** The events of one turn with these calls. */
export function turn(...steps: Step[]): RunEvent[] {
  const parts = steps.map(({ input }, index): ToolCall => ({ type: "toolCall", id: `c${index}`, name: "bash", input }));
  return [
    event("model.replied", { parts }),
    ...steps.flatMap((result, index) => [
      event("tool.started", { callId: `c${index}` }),
      event("tool.completed", { callId: `c${index}`, output: "ok", isError: false, ...result }),
    ]),
  ];
}

export const times = <Item>(count: number, make: (index: number) => Item[]) =>
  Array.from({ length: count }, (_, index) => make(index)).flat();

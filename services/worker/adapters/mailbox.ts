import { pause } from "../../../infra/async/pause.ts";
import type { AnnouncedCall } from "../../../machines/adapters/calls.ts";
import type { Report } from "../../../machines/adapters/reports.ts";
import type { ToolCall, ToolResult } from "../../../schemas/conversation.ts";
import type { HeldRequest } from "./held-request.ts";

/** Commands and time-outs change a run without a word from its agent. */
const LOOK_AGAIN_MS = 100;

export interface Question {
  call: AnnouncedCall;
  /** With no objection the call may run. */
  answer(objection?: string): void;
}

export interface ToolRequest {
  call: ToolCall;
  answer(result: Pick<ToolResult, "output" | "isError">): void;
}

/** What an outside agent has sent and the run has not yet dealt with. Only the step under way takes from it. */
export class Mailbox {
  readonly reports: Report[] = [];
  readonly questions = new Set<Question>();
  readonly toolRequests = new Set<ToolRequest>();
  #modelRequests: HeldRequest[] = [];
  #news = new AbortController();

  get modelRequests(): readonly HeldRequest[] {
    return (this.#modelRequests = this.#modelRequests.filter(({ isOpen }) => isOpen));
  }

  report(report: Report): void {
    this.reports.push(report);
    this.#news.abort();
  }

  hold(request: HeldRequest): void {
    this.#modelRequests.push(request);
    this.#news.abort();
  }

  ask(call: AnnouncedCall): Promise<string | undefined> {
    return this.#wait(this.questions, call);
  }

  requestTool(call: ToolCall): Promise<Pick<ToolResult, "output" | "isError">> {
    return this.#wait(this.toolRequests, call);
  }

  /** Resolves when something has come since the last call, or after a moment. Says whether something came. */
  async news(): Promise<boolean> {
    const { signal } = this.#news;
    await pause(LOOK_AGAIN_MS, signal);
    this.#news = new AbortController();
    return signal.aborted;
  }

  /** No request is left without an answer. */
  turnAway(): void {
    const output = "Not run: the agent is being stopped.";
    for (const question of this.questions) question.answer(output);
    for (const request of this.toolRequests) request.answer({ output, isError: true });
  }

  #wait<Call extends AnnouncedCall, Answer>(
    waiting: Set<{ call: Call; answer(answer: Answer): void }>,
    call: Call,
  ): Promise<Answer> {
    return new Promise((resolve) => {
      const entry = {
        call,
        answer(answer: Answer): void {
          waiting.delete(entry);
          resolve(answer);
        },
      };
      waiting.add(entry);
      this.report({ type: "waits", call: { type: "toolCall", id: call.id, name: call.name, input: call.input } });
    });
  }
}

import { Lanes } from "../../../../infra/async/lanes.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { spendAfter, streamItemsOf } from "../../../../machines/run/stream-items.ts";
import type { StreamItem } from "../../../../schemas/api/stream.ts";
import type { RunData, RunEvent } from "../../../../schemas/events/run.ts";
import { LiveDelta, liveSubject } from "../../../../schemas/live.ts";
import type { Spend } from "../../../../schemas/usage.ts";
import type { Emit } from "../handlers/handler.ts";

/** Live pieces are only a preview, so a viewer that cannot keep up loses them and nothing else. */
const MAX_WAITING_PIECES = 200;

interface Viewer {
  platform: Platform;
  follow: boolean;
  skipTurns: number;
  emit: Emit<StreamItem>;
}

/** Streams a run and its continuations. The finished segments come from the journal, so they are the same every time. */
export async function streamChain(viewer: Viewer, runId: string, signal: AbortSignal): Promise<void> {
  const ending = await streamRun(viewer, runId, undefined, signal);
  if (!ending) return;
  const { status, failure } = ending;
  if (failure) await viewer.emit({ runId, type: "error", code: failure.code, message: failure.message });
  await viewer.emit({ runId, type: "done", status });
}

async function streamRun(
  viewer: Viewer,
  runId: string,
  spentBefore: Spend | undefined,
  signal: AbortSignal,
): Promise<RunData<"AgentRunCompleted"> | undefined> {
  const { journal, store } = viewer.platform;
  const run = { kind: "run", id: runId } as const;
  const preview = new Preview(runId, viewer.emit);
  const live = store.connection.subscribe(liveSubject(runId), {
    callback: (error, message) => {
      if (!error && viewer.follow) preview.offer(LiveDelta.parse(message.json()));
    },
  });
  const childStream = new AbortController();
  const leaveChild = (): void => childStream.abort();
  signal.addEventListener("abort", leaveChild);
  let child: Promise<unknown> | undefined;
  let spend = spentBefore;
  try {
    for await (const { events } of viewer.follow ? journal.follow(run, 0, signal) : journal.read(run)) {
      for (const event of events) {
        spend = spendAfter(spend, event);
        const isSkipped = viewer.skipTurns > 0 && (spend?.turns ?? 0) <= viewer.skipTurns;
        await preview.finish(event, isSkipped ? [] : streamItemsOf(runId, event, spend));
        if (event.type === "run.restarted") {
          child = streamRun(viewer, event.data.childRunId, spend, childStream.signal);
          // Its failure is thrown where it is awaited.
          child.catch(() => {});
        }
        if (event.type !== "AgentRunCompleted") continue;
        const outlivesThisRun = event.data.continuesAs !== undefined && event.data.restarts === 0;
        if (outlivesThisRun) leaveChild();
        await child;
        return event.data;
      }
    }
    await child;
    return undefined;
  } finally {
    live.unsubscribe();
    signal.removeEventListener("abort", leaveChild);
    leaveChild();
  }
}

/** Merges live pieces, which take a quicker road than the journal, into the order of the finished segments. */
class Preview {
  readonly #runId: string;
  readonly #emit: Emit<StreamItem>;
  readonly #order = new Lanes();
  #modelCalls = 0;
  #openCall: { callId: string; name: string } | undefined;
  #early: LiveDelta[] = [];
  #waiting = 0;

  constructor(runId: string, emit: Emit<StreamItem>) {
    this.#runId = runId;
    this.#emit = emit;
  }

  offer(delta: LiveDelta): void {
    const runId = this.#runId;
    if (delta.type === "toolOutput") {
      if (delta.callId !== this.#openCall?.callId) return;
      this.#show({ runId, type: "toolResult", ...this.#openCall, output: delta.text, isError: false, partial: true });
    } else if (delta.modelCall === this.#modelCalls && !this.#openCall) {
      this.#show({ runId, type: delta.type, text: delta.text, partial: true });
    } else if (delta.modelCall >= this.#modelCalls && this.#early.length < MAX_WAITING_PIECES) {
      this.#early.push(delta);
    }
  }

  async finish(event: RunEvent, items: StreamItem[]): Promise<void> {
    const sent = items.map((item) => this.#order.run("", () => this.#emit(item)));
    if (event.type === "model.replied" || event.type === "model.failed") this.#modelCalls++;
    if (event.type === "tool.started") this.#openCall = { callId: event.data.callId, name: event.data.name };
    if (event.type === "tool.completed") this.#openCall = undefined;
    for (const delta of this.#early.splice(0)) this.offer(delta);
    await Promise.all(sent);
  }

  #show(item: StreamItem): void {
    if (this.#waiting >= MAX_WAITING_PIECES) return;
    this.#waiting++;
    this.#order
      .run("", () => this.#emit(item, { resumable: false }))
      .catch(() => {})
      .finally(() => this.#waiting--);
  }
}

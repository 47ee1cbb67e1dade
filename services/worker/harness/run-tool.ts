import { nameOf } from "../../../infra/journal/address.ts";
import { LEASE_MS } from "../../../infra/nats/work-queue.ts";
import { maxResultChars } from "../../../machines/context/limits.ts";
import { setupIn } from "../../../machines/run/context.ts";
import type { ToolCall } from "../../../schemas/conversation.ts";
import type { RunRequest } from "../../../schemas/run.ts";
import type { Hold } from "../hold.ts";
import { callTool } from "../tools/call-tool.ts";

export async function runTool(hold: Hold, call: ToolCall): Promise<void> {
  const { bench, request, signal, watchdog, live } = hold;
  const { id: callId, name } = call;
  const { workdir, scratchDir, tools: offered } = setupIn(hold.context);
  const tools = bench.tools.filter((tool) => offered.some((definition) => definition.name === tool.name));
  const secrets = await hold.secrets();

  const repeatable = tools.find((tool) => tool.name === name)?.readOnly ?? true;
  hold.record({ type: "tool.started", data: { callId, name, repeatable } });
  if (!repeatable) await storeBeforeActing(hold);

  const result = await watchdog.watch(() =>
    callTool(tools, call, {
      workdir,
      scratchDir,
      settings: request.settings,
      maxResultChars: maxResultChars(hold.log.state.conversation),
      signal,
      env: environmentOf(request),
      secrets,
      processes: hold.processes,
      onOutput(text) {
        watchdog.heard();
        live.add({ type: "toolOutput", text, callId });
      },
      holdWatchdog: () => watchdog.excuse(),
      putBlob: (bytes) => bench.platform.blobs.put(nameOf({ kind: "run", id: request.runId }), bytes),
    }),
  );
  live.endStep();
  hold.record({ type: "tool.completed", data: { ...result, callId, name, elapsedMs: watchdog.lapMs() } });
}

/** Once `tool.started` is stored, no other worker will ever run this call. */
async function storeBeforeActing({ log }: Hold): Promise<void> {
  let askedAt = performance.now();
  await log.stored();
  // A process that was frozen may hold an acknowledgement from before it lost the run.
  while (performance.now() - askedAt > LEASE_MS / 2) {
    askedAt = performance.now();
    log.refresh();
    await log.stored();
  }
}

function environmentOf({ runId, workspace, spaceId, agent, wake }: RunRequest): Record<string, string> {
  return {
    STINT_RUN_ID: runId,
    STINT_WORKSPACE: workspace,
    STINT_SPACE_ID: spaceId,
    STINT_AGENT_ID: agent.id,
    STINT_WAKE_REASON: wake.reason,
    ...(wake.messageId && { STINT_MESSAGE_ID: wake.messageId }),
  };
}

import { nameOf } from "../../../infra/journal/address.ts";
import { maxResultChars } from "../../../machines/context/limits.ts";
import type { Confinement } from "../confinement.ts";
import type { Hold } from "../hold.ts";
import type { CallContext } from "../tools/tool.ts";

export function callContext(hold: Hold, { folders, env, secrets, sandbox }: Confinement, callId: string): CallContext {
  const { bench, request, signal, watchdog, live, processes } = hold;
  return {
    root: folders.root,
    workdir: folders.workdir,
    scratchDir: folders.scratchDir,
    settings: request.settings,
    maxResultChars: maxResultChars(hold.log.state.conversation),
    signal,
    env,
    secrets,
    processes,
    endsLeftovers: sandbox.kind === "bubblewrap",
    onOutput(text) {
      watchdog.heard();
      live.add({ type: "toolOutput", text, callId });
    },
    holdWatchdog: () => watchdog.excuse(),
    putBlob: (bytes) => bench.platform.blobs.put(nameOf({ kind: "run", id: request.runId }), bytes),
  };
}

import { fileTypeFromBuffer } from "file-type";
import { nameOf } from "../../../../infra/journal/address.ts";
import { followUpMachine } from "../../../../machines/follow-up/machine.ts";
import { goalMachine } from "../../../../machines/goal/machine.ts";
import { livenessMachine } from "../../../../machines/liveness/liveness.ts";
import { orchestrationMachine } from "../../../../machines/orchestration/machine.ts";
import { pipelineMachine } from "../../../../machines/pipeline/machine.ts";
import { graphOf } from "../../../../machines/replay/graph.ts";
import { requestAt } from "../../../../machines/replay/moment.ts";
import { detailOf } from "../../../../machines/replay/replay.ts";
import { verifyChain } from "../../../../machines/replay/verify.ts";
import { runMachine } from "../../../../machines/run/machine.ts";
import { ticketMachine } from "../../../../machines/ticket/machine.ts";
import type { replayRoutes } from "../../../../schemas/api/replay.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { storedJournals } from "../../../common/journals.ts";
import { changesIn } from "../replay/changes.ts";
import { exportChain } from "../replay/export-chain.ts";
import { forkRun } from "../replay/fork-run.ts";
import { readPublicEvents, typesIn } from "../replay/public-events.ts";
import { chainOf, openReplay } from "../replay/replays.ts";
import type { Emit, Handlers } from "./handler.ts";

const MACHINES = {
  run: runMachine,
  liveness: livenessMachine,
  followUp: followUpMachine,
  goal: goalMachine,
  orchestration: orchestrationMachine,
  pipeline: pipelineMachine,
  ticket: ticketMachine,
};

export const replayHandlers: Handlers<keyof typeof replayRoutes> = {
  async "GET /v1/runs/{runId}/timeline"({ params, query }, { platform }) {
    const { from, to = Infinity } = query;
    const { timeline } = await openReplay(platform, params.runId, to);
    return { ...timeline, turns: timeline.turns.slice(Math.max(0, from - 1), to), hasMore: timeline.turns.length > to };
  },

  async "GET /v1/runs/{runId}/turns/{turn}"({ params: { runId, turn } }, { platform }) {
    const { replay, timeline } = await openReplay(platform, runId, turn);
    const moment = await replay.moment(turn);
    return { ...detailOf(timeline, turn, moment), changes: await changesIn(moment) };
  },

  async "GET /v1/runs/{runId}/turns/{turn}/request"({ params: { runId, turn } }, { platform }) {
    const { replay } = await openReplay(platform, runId, turn);
    return requestAt(await replay.moment(turn));
  },

  "GET /v1/runs/{runId}/verification": async ({ params }, { platform }) =>
    verifyChain(storedJournals(platform), await chainOf(platform, params.runId)),

  async "GET /v1/runs/{runId}/attachments/{digest}"({ params: { runId, digest } }, { platform }) {
    const bytes = await platform.blobs.find(`${nameOf({ kind: "run", id: runId })}/${digest}`);
    // A run's other blobs are its large commits.
    const type = bytes && (await fileTypeFromBuffer(bytes))?.mime;
    if (bytes && type?.startsWith("image/")) return new File([new Uint8Array(bytes)], digest, { type });
    const message = `${runId} has no such image. Take the run and the digest from the attachment's blob.`;
    throw new StintError("notFound", "attachment_not_found", message);
  },

  "POST /v1/runs/{runId}/forks": ({ params, body }, { platform }) => forkRun(platform, params.runId, body),

  async "GET /v1/runs/{runId}/export"({ params }, { platform, signal }) {
    return streamOf(exportChain(platform, await chainOf(platform, params.runId)), signal);
  },

  "GET /v1/machines/{name}": async ({ params }) => graphOf(MACHINES[params.name]),

  "GET /v1/events": async ({ query }, { platform, signal }) =>
    streamOf(readPublicEvents(platform.store, query, typesIn(query), signal), signal),
};

function streamOf<Item>(items: AsyncIterable<Item>, signal: AbortSignal): (emit: Emit<Item>) => Promise<void> {
  return async (emit) => {
    for await (const item of items) {
      if (signal.aborted) return;
      await emit(item);
    }
  };
}

import { statSync } from "node:fs";
import type { ModelRequest } from "../../../schemas/conversation.ts";
import { StintError } from "../../../schemas/errors.ts";
import type { Timeline, TurnDetail, Verdict } from "../../../schemas/replay.ts";
import { connect } from "./connect.ts";

/** A chain to look into, on the server or in an export. */
export interface ReplaySource {
  timeline(): Promise<Timeline>;
  turn(turn: number): Promise<TurnDetail>;
  request(turn: number): Promise<ModelRequest>;
  verify(): Promise<Verdict>;
}

/** No run's id has a dot or a slash. `inside` chooses a run within an export, such as a subagent. */
export async function openSource(runOrFile: string, inside?: string): Promise<ReplaySource> {
  const isFile = /[./]/.test(runOrFile) || statSync(runOrFile, { throwIfNoEntry: false })?.isFile();
  if (isFile) return (await import("./replay-file.ts")).openExport(runOrFile, inside);
  if (inside) throw new StintError("invalid", "usage", `--run is for an export. Use: stint replay ${inside}`);
  const client = await connect();
  const params = { runId: runOrFile };
  return {
    timeline: () => client.call("GET /v1/runs/{runId}/timeline", { params, query: {} }),
    turn: (turn) => client.call("GET /v1/runs/{runId}/turns/{turn}", { params: { ...params, turn } }),
    request: (turn) => client.call("GET /v1/runs/{runId}/turns/{turn}/request", { params: { ...params, turn } }),
    verify: () => client.call("GET /v1/runs/{runId}/verification", { params }),
  };
}

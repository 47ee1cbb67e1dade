import { pause } from "../../infra/async/pause.ts";
import type { StartRun } from "../../schemas/api/runs.ts";
import type { Random } from "./random.ts";

export const AGENT_LIMIT = 4;

/** What a user can do to a run. Each resolves once it is acknowledged. */
export interface Controls {
  random: Random;
  steer(): Promise<void>;
  command(name: "pause" | "resume" | "stop"): Promise<void>;
}

export interface Kind {
  /** How often it is drawn, against the others. */
  weight?: number;
  workspace?: string;
  settings?: StartRun["settings"];
  /** Replies with tool calls before the answer. */
  turns?: number;
  replyMs?: number;
  /** What the model does once, in place of a reply with two commands. */
  twist?: "backOff" | "delegate";
  meddle?: (controls: Controls) => Promise<void>;
}

/** What a run is put through. To exercise something more, add an entry. */
export const kinds: Record<string, Kind> = {
  plain: {},
  long: { weight: 2, turns: 8, replyMs: 900 },
  continued: { settings: { max_turns: 2, turn_limit_restarts: 2 } },
  limited: { workspace: "limited", settings: { max_concurrent_runs: AGENT_LIMIT } },
  backingOff: { twist: "backOff" },
  delegating: { twist: "delegate" },
  stopped: { meddle: (run) => run.command("stop") },
  paused: {
    settings: { max_turns: 2, turn_limit_restarts: 2 },
    async meddle(run) {
      await run.command("pause");
      await pause(run.random.between(0, 2000));
      await run.command("resume");
    },
  },
  steered: {
    weight: 2,
    settings: { max_turns: 2, turn_limit_restarts: 5 },
    async meddle(run) {
      for (let count = 0; count < 3; count++) {
        await run.steer();
        await pause(run.random.between(0, 1500));
      }
    },
  },
};

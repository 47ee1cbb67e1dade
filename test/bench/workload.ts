import { setTimeout } from "node:timers/promises";
import { Random } from "../chaos/random.ts";
import { inLanes } from "./lanes.ts";
import { timeMs } from "./statistics.ts";

/** Words in a random order, so that no store gets to compress the workload away. */
const random = new Random(1, "workload");
const letter = () => String.fromCodePoint(97 + Math.floor(random.between(0, 26)));
const WORDS = Array.from({ length: 4000 }, () => Array.from({ length: random.between(2, 9) }, letter).join(""));
const TEXT = Array.from({ length: 400_000 }, () => random.pick(WORDS)).join(" ");

let offset = 0;

function text(bytes: number) {
  offset = (offset + 1009) % (TEXT.length - bytes);
  return TEXT.slice(offset, offset + bytes);
}

export interface Job {
  turns: number;
  modelMs: number;
}

/** One turn is this step, and then the tool step with its call. */
export async function modelStep(turn: number, modelMs: number) {
  if (modelMs > 0) await setTimeout(modelMs);
  return { text: text(400), call: { id: `call_${turn}`, name: "effect", input: { turn } } };
}

/** Counts as a side effect, so everything before it must be durable first. */
export const toolStep = () => text(1000);

/** A runtime under test. */
export interface Contender {
  /** Resolves once the run's ending is durable. */
  run(job: Job): Promise<unknown>;
  storedBytes(): Promise<number>;
  stop(): Promise<void>;
}

export interface Surroundings {
  /** Where the peers are installed. */
  peersFolder: string;
  /** An empty database of its own. Without one, Stint uses its embedded default. */
  databaseUrl?: string;
}

async function turnsPerSecond(contender: Contender, modelMs: number) {
  const [runs, turns, atOnce] = [200, 20, 100];
  return (runs * turns * 1000) / (await timeMs(() => inLanes(runs, atOnce, () => contender.run({ turns, modelMs }))));
}

export const MEASURES = {
  turnsPerSecond: (contender: Contender) => turnsPerSecond(contender, 0),
  soloMsPerTurn: async (contender: Contender) => (await timeMs(() => contender.run({ turns: 100, modelMs: 0 }))) / 100,
  turnsPerSecondWith20MsModel: (contender: Contender) => turnsPerSecond(contender, 20),
};

import { execaSync } from "execa";
import { becomesTrueWithin, finishesWithin, pause } from "../../infra/async/pause.ts";
import { journalStream } from "../../infra/nats/store.ts";
import { LEASE_MS } from "../../infra/nats/work-queue.ts";
import { EVENTS_STREAM } from "../../schemas/events/public.ts";
import type { TestServer } from "../support/servers.ts";
import { Random } from "./random.ts";
import type { Copy, World } from "./world.ts";

/** Faults overlap: this is the mean time from the start of one to the start of the next. */
const INTERVAL_MS = 900;
const CATCH_UP_MS = 10_000;
const HALT_MS = 15_000;

type Target = "worker" | "service" | "nats" | "postgres";
type Action = "kill" | "pause";

/** Dealt from again and again, so that even a short run hits every target in both ways. */
const DECK = (["worker", "worker", "worker", "service", "service", "service", "nats", "postgres"] as const).flatMap(
  (target) => (["kill", "pause"] as const).map((action): [Target, Action] => [target, action]),
);

/** Kills and pauses processes at random, and brings each one back. */
export class Faults {
  /** How often each kind of fault was done. */
  readonly counts: Record<string, number> = {};
  started = 0;
  readonly #world: World;
  readonly #random: Random;
  /** What is down now. A cluster loses one node at a time, as it can outlast no more. */
  readonly #down = new Set<Copy | Target>();
  readonly #underWay: Promise<void>[] = [];
  #isHalted = false;

  constructor(world: World, seed: number) {
    this.#world = world;
    this.#random = new Random(seed, "faults");
  }

  async inflict(count: number, isKeepingUp: () => boolean) {
    let hand: typeof DECK = [];
    while (this.started < count) {
      await pause(this.#random.between(0, 2 * INTERVAL_MS));
      // Otherwise a slow machine would do most of the work after the last fault.
      await becomesTrueWithin(CATCH_UP_MS, () => this.#isHalted || isKeepingUp());
      if (this.#isHalted) break;
      if (hand.length === 0) hand = DECK.map((card) => [...card]);
      const card = this.#random.pick(hand);
      const [target, action] = card;
      const victim = target === "nats" || target === "postgres" ? target : this.#pickCopy(target);
      if (!victim || this.#down.has(victim)) continue;
      hand = hand.filter((other) => other !== card);
      this.#down.add(victim);
      this.started++;
      const fault = this.#strike(victim, action).finally(() => this.#down.delete(victim));
      // It is awaited below.
      fault.catch(() => {});
      this.#underWay.push(fault);
    }
    await Promise.all(this.#underWay);
  }

  /** Starts no more faults, and resolves when nothing is left paused. */
  async halt() {
    this.#isHalted = true;
    await finishesWithin(HALT_MS, Promise.allSettled(this.#underWay));
  }

  #pickCopy(target: Target): Copy | undefined {
    const fits = (copy: Copy) => (copy.service === "worker") === (target === "worker") && !this.#down.has(copy);
    return this.#random.pick(this.#world.copies.filter(fits));
  }

  async #strike(victim: Copy | "nats" | "postgres", action: Action) {
    // Long enough for the lease to run out, and for the question to the owner to go unanswered.
    const downMs = action === "pause" ? LEASE_MS + this.#random.between(1200, 3000) : this.#random.between(0, 2000);
    if (typeof victim === "object") {
      this.#count(action, victim.service, victim.process.pid);
      if (action === "kill") await victim.process.kill();
      else await whilePaused([victim.process.pid], downMs);
      return victim.untilReady();
    }
    const [name, server] = victim === "nats" ? await this.#pickNats() : ["postgres", this.#world.postgres];
    this.#count(action, name, server.pid);
    if (action === "pause") return whilePaused(victim === "nats" ? [server.pid] : withBackends(server.pid), downMs);
    await server.kill();
    await pause(downMs);
    await server.restart();
  }

  async #pickNats(): Promise<[string, TestServer]> {
    const { nats } = this.#world;
    if (!("nodes" in nats)) return ["nats", nats];
    const stream = this.#random.pick([EVENTS_STREAM, journalStream(0), journalStream(1), undefined]);
    return stream ? ["nats leader", await nats.leaderOf(stream)] : ["nats node", this.#random.pick(nats.nodes)];
  }

  #count(action: Action, name: string, pid: number) {
    this.counts[`${action} ${name}`] = (this.counts[`${action} ${name}`] ?? 0) + 1;
    this.#world.note(`${action} ${name} ${pid}`);
  }
}

/** Each connection to Postgres is a child process of the server. */
function withBackends(pid: number): number[] {
  const { stdout } = execaSync("pgrep", ["-P", String(pid)], { reject: false });
  return [pid, ...stdout.split("\n").filter(Boolean).map(Number)];
}

async function whilePaused(pids: number[], ms: number) {
  const send = (signal: NodeJS.Signals) => {
    for (const pid of pids) {
      try {
        process.kill(pid, signal);
      } catch {
        // It has ended meanwhile.
      }
    }
  };
  send("SIGSTOP");
  await pause(ms);
  send("SIGCONT");
}

import { vi } from "vitest";
import { startDispatcher } from "../../services/dispatcher/dispatcher.ts";
import { cloudEventsOf } from "../../services/relay/cloud-events.ts";
import { startScheduler } from "../../services/scheduler/scheduler.ts";
import { Random } from "../chaos/random.ts";
import { Agent, BACKOFF_MS, type Turn } from "./agent.ts";
import { MemoryJournal } from "./memory-journal.ts";
import { type Consumer, MemoryQueue } from "./memory-queue.ts";
import { Host, Scheduler } from "./scheduler.ts";
import { platformOn, reactor, Worker } from "./services.ts";
import { type Deed, type Limits, User } from "./users.ts";

const COPIES = 2;
const MAX_STEPS = 20_000;
/** Enough for another worker to take a run over and get on with it. */
const FREEZE_STEPS = 80;
const REACTORS = { dispatcher: startDispatcher, scheduler: startScheduler };

export const FAULTS = ["crash", "freeze", "drain", "repeat", "redeliver"] as const;
export type ServiceName = "worker" | keyof typeof REACTORS;

export interface Plan {
  /** Decides the order of everything that the plan leaves open. */
  seed: number;
  limits: Limits;
  turns: Turn[];
  /** Each comes so many steps after the one before. */
  incidents: ({ after: number } & (
    | { user: number; deed: Deed }
    | { service: ServiceName; fault: (typeof FAULTS)[number] }
  ))[];
}

/** Stint's own decisions and loops in one thread, over a journal and queues in memory. */
export class Simulation {
  readonly scheduler: Scheduler;
  readonly journal: MemoryJournal;
  readonly agent: Agent;
  readonly users: User[];
  readonly workers: Worker[] = [];
  readonly queues = new Map<ServiceName, MemoryQueue>();
  readonly plan: Plan;
  #hosts = 0;

  constructor(plan: Plan) {
    this.plan = plan;
    this.scheduler = new Scheduler(new Random(plan.seed, "simulation"));
    this.journal = new MemoryJournal(this.scheduler);
    this.agent = new Agent(this.scheduler, plan.turns);
    this.users = ["a", "b"].map((name) => new User(name, platformOn(new Host(name), this), plan.limits));
    this.journal.onCommit = (commit) => {
      for (const event of cloudEventsOf(commit)) for (const queue of this.queues.values()) queue.publish(event);
    };
    this.journal.onNudge = ({ id }) => this.workers.forEach(({ holds }) => holds.get(id)?.log.refresh());
  }

  /** Plays the plan, and goes on until nothing more happens. */
  async play() {
    for (const service of ["worker", "dispatcher", "scheduler"] as const)
      for (let copy = 0; copy < COPIES; copy++) await this.#start(service);
    for (const user of this.users) user.do("say");

    for (const incident of this.plan.incidents) {
      for (let step = 0; step < incident.after; step++) await this.#step();
      if ("deed" in incident) this.users[incident.user]!.do(incident.deed);
      else await this.#inflict(incident.service, incident.fault);
    }
    for (const user of this.users) user.do("resume");
    await this.#comeToRest();
  }

  #step() {
    return this.scheduler.step(() => [...this.queues.values()].flatMap((queue) => queue.moves()));
  }

  async #comeToRest() {
    const queues = [...this.queues.values()];
    const isThawed = () => this.scheduler.steps > thawsAt;
    const thawsAt = this.scheduler.steps + FREEZE_STEPS;
    while (this.scheduler.steps < MAX_STEPS) {
      if ((await this.#step()) || !isThawed()) continue;
      if (queues.every(({ items }) => items.size === 0)) return;
      vi.advanceTimersByTime(2 * BACKOFF_MS);
    }
    throw new Error(`The work did not come to rest in ${MAX_STEPS} steps.`);
  }

  async #start(service: ServiceName) {
    const host = new Host(`${service}-${++this.#hosts}`);
    const { consumer, types } =
      service === "worker" ? this.#newWorker(host) : await reactor(host, this, REACTORS[service]);
    const queue = this.queues.get(service) ?? new MemoryQueue(this.scheduler, types);
    this.queues.set(service, queue);
    queue.consumers.push(consumer);
  }

  #newWorker(host: Host): { consumer: Consumer; types: string[] } {
    const consumer = new Worker(host, this);
    this.workers.push(consumer);
    return { consumer, types: ["run.requested", "run.admitted", "run.woken"] };
  }

  async #inflict(service: ServiceName, fault: (typeof FAULTS)[number]) {
    const queue = this.queues.get(service)!;
    if (fault === "repeat" || fault === "redeliver") return queue[fault]();
    const victim = this.scheduler.random.pick(queue.consumers);
    if (fault === "freeze") {
      victim.host.frozenUntil = this.scheduler.steps + FREEZE_STEPS;
      return;
    }

    if (fault === "crash") victim.host.isDead = true;
    else if (victim instanceof Worker) victim.draining.abort();
    queue.consumers = queue.consumers.filter((consumer) => consumer !== victim);
    await this.#start(service);
  }
}

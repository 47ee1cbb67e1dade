import * as fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { MAX_DEPTH } from "../../machines/run/delegation.ts";
import type { Hold } from "../../services/worker/hold.ts";
import { task } from "../../services/worker/own-tools/task.ts";
import { definitionOf, type Tool } from "../../services/worker/tools/tool.ts";
import { TURNS } from "./agent.ts";
import { invariants, runsOf } from "./invariants.ts";
import { FAULTS, type Plan, Simulation } from "./simulation.ts";
import { DEEDS } from "./users.ts";

// These three reach for NATS or the disk. All else that decides is the product's own.
vi.mock("../../infra/nats/reactor.ts", () => ({ startReactor: vi.fn() }));
vi.mock("../../services/worker/confinement.ts", () => ({
  Confinement: { open: () => ({ sandbox: { kind: "none" }, folders: {}, privateFolders: {}, env: {}, secrets: [] }) },
}));
vi.mock("../../services/worker/harness/prepare.ts", () => ({
  prepare(hold: Hold) {
    const tools = [...hold.bench.tools, ...(hold.request.depth < MAX_DEPTH ? [task as unknown as Tool] : [])].map(
      definitionOf,
    );
    const folders = { root: "/", workdir: "/", scratchDir: "/" };
    const rest = { system: "", skills: [], notices: [], windowTokens: 200_000, credentialSource: "none" };
    hold.record({ type: "run.started", data: { ...folders, ...rest, tools } });
  },
}));

beforeAll(() => void vi.useFakeTimers({ toFake: ["Date", "performance"], now: 0 }));
afterAll(() => void vi.useRealTimers());

const seed = Number(process.env.STINT_TEST_SEED ?? 1);
const numRuns = Number(process.env.STINT_TEST_PLANS ?? 300);

const after = fc.nat(30);
const plans: fc.Arbitrary<Plan> = fc.record({
  seed: fc.noShrink(fc.nat()),
  limits: fc.record({
    max_turns: fc.integer({ min: 1, max: 3 }),
    turn_limit_restarts: fc.nat(3),
    max_concurrent_runs: fc.nat(2),
  }),
  turns: fc.array(fc.constantFrom(...TURNS), { maxLength: 12, size: "max" }),
  incidents: fc.array(
    fc.oneof(
      fc.record({ after, user: fc.nat(1), deed: fc.constantFrom(...DEEDS) }),
      fc.record({ after, service: fc.constant("worker"), fault: fc.constantFrom(...FAULTS) }),
      fc.record({ after, service: fc.constantFrom("dispatcher", "scheduler"), fault: fc.constantFrom(...FAULTS) }),
    ),
    { maxLength: 40, size: "max" },
  ),
});

async function play(plan: Plan) {
  const simulation = new Simulation(plan);
  await simulation.play();
  return simulation;
}

/** Who stored what, in order. */
function storyOf({ journal }: Simulation) {
  return journal.commits.map(
    ({ writer, entity, events }) => `${writer.name} > ${entity.id}: ${events.map(({ type }) => type).join(", ")}`,
  );
}

test("the guarantees hold under crashes, freezes, repeats and any order", { timeout: numRuns * 1000 }, async () => {
  const met = { takeOvers: 0, lostCalls: 0, restarts: 0, subagents: 0 };
  const property = fc.property(plans, async (plan) => {
    const simulation = await play(plan);
    const violations = Object.entries(invariants).flatMap(([name, check]) =>
      [...check(simulation)].map((violation) => `${name}: ${violation}`),
    );
    if (violations.length > 0) throw new Error([...violations, "", ...storyOf(simulation)].join("\n"));

    for (const { all } of runsOf(simulation)) {
      met.takeOvers += Math.max(0, all("run.claimed").length - all("run.woken").length - 1);
      met.lostCalls += all("tool.completed").filter(({ lost }) => lost).length;
      met.restarts += all("run.restarted").length;
      met.subagents += all("subagent.requested").length;
    }
  });

  // The time limit is for the search for a smaller plan, which must not outlast the test and hide the failure.
  await fc.assert(property, { plugins: [fc.interruptAfterTimeLimit(numRuns * 400)], seed, numRuns });

  // Faults that never met work in progress would prove nothing.
  for (const [what, times] of Object.entries(met)) expect(times, what).toBeGreaterThan(0);
});

test("a plan plays the same way each time, so that a seed reproduces a failure", async () => {
  for (const plan of await fc.sample(plans, { seed, numRuns: 5 }))
    expect(storyOf(await play(plan))).toEqual(storyOf(await play(plan)));
});

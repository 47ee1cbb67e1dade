import { describe, expect } from "vitest";
import { isRunning } from "../../support/processes.ts";
import { bash, call, gate, neverStops, useStint, startedRun } from "../../support/stint.ts";
import { count, cutOff, SANDBOXES, test, until, waitsForFile } from "../delivery/support.ts";
import { MESSAGE, sightings, steer } from "./steering.ts";

const stint = useStint();

describe("steering", () => {
  test("that comes during a command is delivered after its result, in order", async ({ lab }) => {
    const run = await lab.start(stint, [waitsForFile, bash("true"), "Done."]);
    await run.reaches("tool.started");
    await run.steer("First.");
    await run.steer(MESSAGE);
    await run.reaches("run.steered", 2);
    run.write("go");

    expect(await run.ending()).toMatchObject({ status: "completed", turns: 3 });
    expect(sightings(run.model)).toEqual([0, 1, 1]);
    expect(run.model.requests[1]?.raw).toMatch(/tool_result.*First\..*Mind the gap/);
  });

  test("that comes during the last reply earns one more turn", async ({ lab }) => {
    const reply = gate();
    const run = await lab.start(stint, (_, index) => (index === 0 ? reply.opened.then(() => "Done.") : "Minded."));
    await until(() => run.model.requests.length === 1);
    await steer(run);
    reply.open();

    expect(await run.ending()).toMatchObject({ status: "completed", answer: "Minded.", turns: 2 });
    expect(sightings(run.model)).toEqual([0, 1]);
  });

  test("that meets a pruning is delivered once", async ({ lab }) => {
    const long = (index: number) =>
      bash(`seq ${index} 4000; ${index === 2 ? "until [ -e go ]; do sleep 0.05; done" : ""}`);
    const settings = { context_budget: 14_000, keep_results: 1 };
    const run = await lab.start(stint, (_, index) => (index < 5 ? long(index) : "Done."), { settings });
    await run.reaches("tool.started", 3);
    await steer(run);
    run.write("go");

    expect(await run.ending()).toMatchObject({ status: "completed" });
    const types = (await stint.events(run.runId)).map(({ type }) => type);
    expect(types[types.indexOf("steering.delivered") + 1]).toBe("context.pruned");
    expect(sightings(run.model)).toEqual([0, 0, 0, 1, 1, 1]);
  });

  test("that comes in the last turn before a continuation passes on to it", async ({ lab }) => {
    const run = await lab.start(stint, [waitsForFile, "Done."], { settings: { max_turns: 1, turn_limit_restarts: 1 } });
    await run.reaches("tool.started");
    await steer(run);
    run.write("go");

    expect(await run.ending()).toMatchObject({ status: "completed", restarts: 1 });
    expect(sightings(run.model)).toEqual([0, 1]);
    await run.untilSpaceIsIdle();
  });

  test("that is sent to a restarted run reaches its continuation", async ({ lab }) => {
    const script = [bash("true"), bash("echo"), waitsForFile, "Done."];
    const run = await lab.start(stint, script, { settings: { max_turns: 2, turn_limit_restarts: 1 } });
    await run.other().reaches("tool.started");
    await run.steer(MESSAGE);
    await run.other().reaches("run.steered");
    run.write("go");

    expect(await run.ending()).toMatchObject({ status: "completed", restarts: 1 });
    expect(sightings(run.model)).toEqual([0, 0, 0, 1]);
  });

  test("that comes during the finale starts a new run", async ({ lab }) => {
    const finale = gate();
    const script = [() => bash("true"), () => finale.opened.then(() => "So far."), () => "Minded."];
    const run = await lab.start(stint, (_, index) => script[index]!(), { settings: { max_turns: 1 } });
    await until(() => run.model.requests.length === 2);
    await steer(run);
    finale.open();

    expect(await run.ending()).toMatchObject({ status: "turn_limit", answer: "So far." });
    await until(() => run.model.requests.length === 3);
    expect(sightings(run.model)).toEqual([0, 0, 1]);
  });

  test("that comes after the ending starts a new run", async ({ lab }) => {
    const run = await lab.start(stint, ["Done.", "Minded."]);
    await run.ending();

    const { outcome, run: next } = startedRun(await run.steer(MESSAGE));

    expect(outcome).toBe("started");
    expect(await run.other(next.runId).ending()).toMatchObject({ answer: "Minded.", spaceId: run.spaceId });
    expect(sightings(run.model)).toEqual([0, 1]);
  });

  test("that races with endings is delivered exactly once", async ({ lab }) => {
    const run = await lab.start(stint, ["Done."]);
    const messages = count(25).map((index) => `<message ${index}>`);

    for (const text of messages) await run.steer(text);

    await run.untilSpaceIsIdle();
    const space = await stint.events(run.spaceId, "space");
    const runIds = space.flatMap(({ type, data }) => (type === "work.opened" ? data.runId : []));
    const delivered: string[] = [];
    for (const each of runIds.map((runId) => run.other(runId))) {
      delivered.push(...(await each.all("run.requested")).map(({ task }) => task));
      delivered.push(
        ...(await each.all("steering.delivered")).flatMap((data) => data.messages.map(({ text }) => text)),
      );
    }
    expect(delivered.join().match(/<message \d+>/g)).toEqual(messages);
  });

  test.for(["before", "after"])("that comes just %s a crash is delivered once", async (when, { lab }) => {
    const own = await lab.stint({ except: ["worker"] });
    const worker = await lab.add(own, "worker");
    const run = await lab.start(own, [
      waitsForFile,
      { fault: when === "before" ? "silence" : undefined, text: "Done." },
      "Done.",
    ]);
    await run.reaches("tool.started");
    if (when === "before") {
      await steer(run);
      run.write("go");
      await run.reaches("steering.delivered");
      await until(() => run.model.requests.length === 2);
    }
    await cutOff(worker);
    if (when === "after") await steer(run);
    await lab.add(own, "worker");

    expect(await run.ending()).toMatchObject({ status: "completed" });
    expect(await run.all("steering.delivered")).toHaveLength(1);
    expect(sightings(run.model)).toEqual(when === "before" ? [0, 1, 1] : [0, 1]);
  });
});

describe("a pause", () => {
  test("lets the turn finish, keeps steering for later, and a resume goes on from there", async ({ lab }) => {
    const run = await lab.start(stint, [{ calls: [...waitsForFile.calls, ...bash("echo second").calls] }, "Done."]);
    await run.reaches("tool.started");
    await run.pause();
    await run.pause();
    run.write("go");
    await run.reaches("run.waiting");
    await steer(run);

    expect(await run.all("tool.completed")).toMatchObject([{ isError: false }, { isError: false }]);
    expect(await stint.show(run.runId)).toMatchObject({ status: "running", liveness: "blocked" });
    expect(run.model.requests).toHaveLength(1);

    await run.resume();
    expect(await run.ending()).toMatchObject({ status: "completed", turns: 2 });
    expect(sightings(run.model)).toEqual([0, 1]);
  });

  test("no longer shows as blocked once it is resumed, however long the next reply takes", async ({ lab }) => {
    const run = await lab.start(stint, [waitsForFile, { fault: "keepAlive" }]);
    await run.reaches("tool.started");
    await run.pause();
    run.write("go");
    await run.reaches("run.waiting");

    await run.resume();
    await until(() => run.model.requests.length === 2);

    expect(await stint.show(run.runId)).toMatchObject({ liveness: "productive" });
  });

  test("that is taken back before the turn ends changes nothing", async ({ lab }) => {
    const run = await lab.start(stint, [waitsForFile, "Done."]);
    await run.reaches("tool.started");
    await run.pause();
    await run.resume();
    run.write("go");

    expect(await run.ending()).toMatchObject({ status: "completed", turns: 2 });
    expect(await run.all("run.waiting")).toEqual([]);
  });

  test("of a restarted run holds its continuation, and so does the resume reach it", async ({ lab }) => {
    const script = [bash("true"), bash("echo"), waitsForFile, "Done."];
    const run = await lab.start(stint, script, { settings: { max_turns: 2, turn_limit_restarts: 1 } });
    await run.other().reaches("tool.started");
    await run.pause();
    await run.other().reaches("run.pause_requested");
    run.write("go");
    await run.other().reaches("run.waiting");
    expect(run.model.requests).toHaveLength(3);

    await run.resume();
    expect(await run.ending()).toMatchObject({ status: "completed", turns: 4 });
  });

  test("of a run that has ended is refused, with the way to go on", async ({ lab }) => {
    const run = await lab.start(stint, ["Done."]);
    await run.ending();

    await expect(run.pause()).rejects.toThrow(`stint run --space ${run.spaceId}`);
  });
});

describe("a stop", () => {
  test.for(SANDBOXES)(
    "ends a stubborn command and its children, with one result a call (sandbox %s)",
    async (sandbox, { lab }) => {
      const stubborn = "trap '' TERM; sleep 600 & echo started > starts; wait";
      const calls = ["echo done", stubborn, "touch third"].flatMap((command) => bash(command).calls);
      const run = await lab.start(stint, [{ calls }, "Done."], { settings: { sandbox } });
      await until(() => run.read("starts"));
      const pids = await run.pids();
      expect(pids.length).toBeGreaterThan(1);

      await run.stop();

      expect(await run.ending()).toMatchObject({ status: "cancelled", liveness: "blocked" });
      expect(pids.filter(isRunning)).toEqual([]);
      expect(await run.all("tool.completed")).toMatchObject([
        { isError: false },
        { isError: true },
        { output: expect.stringContaining("not run") },
      ]);
      expect(run.model.requests).toHaveLength(1);
    },
  );

  test.for([
    { name: "a model call", script: [{ fault: "silence" as const }], reaches: "run.started" as const },
    {
      name: "a short back-off",
      script: [{ status: 429, headers: { "retry-after": "4" } }],
      reaches: "model.failed" as const,
    },
    {
      name: "a long back-off",
      script: [{ status: 429, headers: { "retry-after": "600" } }],
      reaches: "run.waiting" as const,
    },
  ])("ends $name, and a second stop changes nothing", async ({ script, reaches }, { lab }) => {
    const run = await lab.start(stint, script);
    await run.reaches(reaches);

    await Promise.all([run.stop(), run.stop()]);

    expect(await run.ending()).toMatchObject({ status: "cancelled" });
    await run.stop();
    expect(await run.all("AgentRunCompleted")).toHaveLength(1);
  });

  test("ends a paused run, and withdraws the steering that waited for it", async ({ lab }) => {
    const run = await lab.start(stint, neverStops);
    await run.pause();
    await run.reaches("run.waiting");
    await steer(run);

    await run.stop();

    expect(await run.ending()).toMatchObject({ status: "cancelled" });
    await run.untilSpaceIsIdle();
    expect(sightings(run.model)).not.toContain(1);
  });

  test.for(["first", "last"].flatMap((which) => SANDBOXES.map((sandbox) => ({ which, sandbox }))))(
    "of the $which run of a chain ends all of it, with its background commands (sandbox $sandbox)",
    async ({ which, sandbox }, { lab }) => {
      const server = call("bash", { command: "echo started > server; sleep 600", background: true });
      const run = await lab.start(stint, [server, bash("true"), waitsForFile], {
        settings: { max_turns: 1, turn_limit_restarts: 3, sandbox },
      });
      const last = run.other(`${run.runId}-r2`);
      await until(() => run.read("server") && run.read("starts"));
      const pids = await run.pids();
      expect(pids.length).toBeGreaterThan(1);

      await (which === "first" ? run : last).stop();

      const { runs } = await run.ending();
      expect(runs.map(({ status }) => status)).toEqual(["cancelled", "cancelled", "cancelled"]);
      await until(() => !pids.some(isRunning));
    },
  );

  test("with only lets the continuation go on as a run of its own, which can still be steered", async ({ lab }) => {
    const script = [bash("true"), bash("echo"), waitsForFile, "Done."];
    const run = await lab.start(stint, script, { settings: { max_turns: 2, turn_limit_restarts: 1 } });
    const child = run.other();
    await child.reaches("tool.started");

    await run.stop({ only: true });

    await run.reaches("AgentRunCompleted");
    await child.steer(MESSAGE);
    await child.reaches("run.steered");
    run.write("go");
    expect(await child.ending()).toMatchObject({ status: "completed", answer: "Done." });
    expect(await run.all("AgentRunCompleted")).toMatchObject([{ status: "cancelled", continuesAs: child.runId }]);
    expect(sightings(run.model)).toEqual([0, 0, 0, 1]);
    const closed = async () =>
      (await stint.events(run.spaceId, "space")).flatMap(({ type, data }) =>
        type === "work.closed" ? data.runId : [],
      );
    await until(async () => (await closed()).length === 2);
    expect(await closed()).toEqual([run.runId, child.runId]);
  });
});

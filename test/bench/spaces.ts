// Times dispatch into a space of 500 messages and into one of 50,000: node test/bench/spaces.ts [ROUNDS]
import { journalEnds } from "../../infra/nats/lag.ts";
import { callerCredentials } from "../../schemas/provider-variables.ts";
import { type Runtime, startRuntime } from "../../services/runtime.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { indexed, newSpace, noticesIn, say } from "../support/spaces.ts";
import { startedRun, TestStint } from "../support/stint.ts";

const rounds = Number(process.argv[2] ?? 30);
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;
/** Twenty-five words out of 5,000, a few of them common and most rare, as in real text. */
const sentence = (seed: number) =>
  Array.from(
    { length: 25 },
    (_, at) => `word${Math.floor(5000 ** Math.abs((Math.sin(seed * 25 + at) * 1000) % 1))}`,
  ).join(" ");

let askedAt = 0;
const model = await startScriptedModel(() => ((askedAt = performance.now()), "Done."), { record: false });
const stint = await new TestStint().open({ postgres: true, only: ["projector", "api"] });
let runners: Runtime | undefined;
try {
  const spaces = [];
  for (const size of [500, 50_000]) {
    const where = await newSpace(stint);
    await say(
      stint,
      where,
      Array.from({ length: size }, (_, index) => sentence(index)),
      100,
    );
    await indexed(stint, where, size);
    console.error(`A space has ${size} messages.`);
    spaces.push({ size, where, dispatched: new Array<number>(), asked: new Array<number>() });
  }
  // The history counts as dealt with long ago, as it would be in a real space.
  const { checkpoints, store } = stint.platform;
  for (const [partition, end] of (await journalEnds(store)).entries())
    await checkpoints.advance("relay", partition, end);
  runners = await startRuntime({ env: stint.env, only: ["relay", "dispatcher", "worker"] });
  for (let round = -2; round < rounds; round++) {
    for (const { where, dispatched, asked } of spaces) {
      const body = { ...where, prompt: sentence(round + 60_000), credentials: callerCredentials(model.env) };
      const startedAt = performance.now();
      const { runId } = startedRun(await stint.client.call("POST /v1/runs", { body })).run;
      const dispatchedAt = performance.now();
      const notices = noticesIn((await stint.wait(runId)).items);
      if (round < 0) continue;
      if (notices.length > 0) throw new Error(notices.join("\n"));
      dispatched.push(dispatchedAt - startedAt);
      asked.push(askedAt - startedAt);
    }
  }
  console.table(
    spaces.map(({ size, dispatched, asked }) => ({
      messages: size,
      "median ms until the run exists": Math.round(median(dispatched)),
      "until the model is asked": Math.round(median(asked)),
    })),
  );
} finally {
  await runners?.stop();
  await stint.close();
  await model.close();
}

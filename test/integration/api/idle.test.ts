import { expect, test } from "vitest";
import { isAnyTimerAwaited } from "../../../services/edges/api/queries/awaited-timers.ts";
import { bash, useStint } from "../../support/stint.ts";

const stint = useStint();
const awaited = () => expect.poll(() => isAnyTimerAwaited(stint.platform));
const cron = "0 0 1 1 *";

test.each([
  { name: "heartbeat", settings: { agents: { watch: { heartbeat: { cron, prompt: "Look." } } } } },
  { name: "cron trigger", settings: { pipelines: { yearly: { on: [{ cron }], steps: { say: { message: "Hi." } } } } } },
])("a $name keeps the server up until it is removed", async ({ settings }) => {
  await stint.configure("timed", settings);
  await awaited().toBe(true);

  await stint.configure("timed", {});
  await awaited().toBe(false);
});

test.each([
  { name: "a back-off", reply: { status: 503, headers: { "retry-after": "600" } } },
  { name: "a request for approval", reply: bash("git push") },
])("$name keeps the server up until its run ends", async ({ reply }) => {
  const { runId } = await stint.start([reply]);
  await awaited().toBe(true);

  await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId }, body: {} });
  await awaited().toBe(false);
});

import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { queueDepths } from "../../../infra/nats/lag.ts";
import { newId } from "../../../infra/new-id.ts";
import { useStint } from "../../support/stint.ts";
import { eventually } from "../../support/waiting.ts";
import { workspaceWith } from "./support.ts";

const stint = useStint({ postgres: true });

const watches = async (workspace: string) =>
  (await queueDepths(stint.platform.store)).filter(({ service }) => service.includes(workspace));

test("a budget incident starts exactly one run, and only named types are read", async () => {
  const ws = await workspaceWith(
    stint,
    `
      defaults: { monthly_budget_cents: 1 }
      pipelines:
        work: { steps: { spend: { prompt: Spend, for_each: [1, 2, 3] } } }
        alarm:
          on: [{ event: BudgetThresholdCrossed, if: "event.data.level == 'hard'" }]
          steps: { tell: { message: "\${{ event.data.agent }} is at its cap" } }`,
    [{ text: "Spent.", usage: { inputTokens: 10_000 } }],
  );
  await stint.addServices({ only: ["pipeline-advancer"] });
  await ws.run("work");
  const [, alarm] = await ws.started(2);
  expect((await ws.wait(alarm!)).steps.tell!.answer).toBe("default is at its cap");
  await eventually(async () => expect(await watches(ws.workspace)).toMatchObject([{ waiting: 0, held: 0 }]));
  expect(await ws.started(2)).toHaveLength(2);

  await ws.configure("{}");
  await eventually(async () => expect(await watches(ws.workspace)).toEqual([]));
});

test.each([
  ["AgentRunCompleted", "prompt: Go", ["a"]],
  ["PipelineRunCompleted", "message: Hello", ["a"]],
  ["MessageReceived", "message: Hello", ["a"]],
])("a pipeline that triggers itself through %s is stopped", async (type, step, lineage) => {
  const ws = await workspaceWith(stint, `pipelines: { a: { on: [{ event: ${type} }], steps: { one: { ${step} } } } }`);
  await ws.run("a");
  const [, second] = await ws.started(2);
  expect(await ws.wait(second!)).toMatchObject({
    status: "failed",
    lineage,
    error: `Stopped a loop: a triggered itself through ${type} (a -> a). Narrow the trigger with if.`,
    steps: { one: { attempts: 0 } },
  });
  await eventually(async () => expect(await ws.published("PipelineRunCompleted")).toHaveLength(2));
  await eventually(async () => expect(await watches(ws.workspace)).toMatchObject([{ waiting: 0, held: 0 }]));
  expect(await ws.started(2)).toHaveLength(2);
});

test("a schedule starts runs, but none while its last one is under way", async () => {
  const ws = await workspaceWith(
    stint,
    `
      pipelines:
        often: { on: [{ cron: "* * * * * *" }], steps: { ask: { approval: "Go?" } } }
        tokyo: { on: [{ cron: "0 9 * * *", timezone: Asia/Tokyo }], steps: { tell: { message: Morning } } }`,
  );
  const [first] = await ws.started(1);
  await eventually(async () => expect((await ws.published("timer.set")).length).toBeGreaterThanOrEqual(4));
  expect(await ws.started(1)).toEqual([first]);
  await ws.answer(first!, true);
  await ws.started(2);
  const { pipelines } = await stint.client.call("GET /v1/workspaces/{workspace}/pipelines", { params: ws });
  expect(pipelines[1]!.nextRunAt).toMatch(/T00:00:00.000Z$/);
  await ws.configure("{}");
});

test("a webhook needs a fresh signature, and a repeat starts nothing", async () => {
  const ws = await workspaceWith(
    stint,
    `
      pipelines:
        deploy:
          on: [{ webhook: { secret: HOOK }, if: "event.data.ref == 'main'" }]
          steps: { tell: { message: "Deploy \${{ event.data.ref }}" } }`,
  );
  const secret = `whsec_${Buffer.from("a made-up secret").toString("base64")}`;
  await stint.platform.credentials.secrets.put(ws.workspace, "HOOK", secret);
  const post = async (body: string, { key = secret, at = new Date() } = {}) => {
    const headers = {
      "webhook-id": "delivery-1",
      "webhook-timestamp": String(Math.floor(at.getTime() / 1000)),
      "webhook-signature": new Webhook(key).sign("delivery-1", at, body),
    };
    const response = await fetch(`${stint.client.endpoint.url}/v1/hooks/${ws.workspace}/deploy`, {
      method: "POST",
      headers,
      body,
    });
    return response.ok ? ((await response.json()) as { pipelineRunId: string }).pipelineRunId : response.status;
  };
  const main = '{"ref":"main"}';
  expect(await post(main, { key: "whsec_b3RoZXI=" })).toBe(401);
  expect(await post(main, { at: new Date(Date.now() - 600_000) })).toBe(401);
  expect(await post("{")).toBe(400);
  expect(await post('{"ref":"other"}')).toBeNull();
  const id = (await post(main)) as string;
  expect(await post(main)).toBe(id);
  expect((await ws.wait(id)).steps.tell!.answer).toBe("Deploy main");
  expect(await ws.started(1)).toEqual([id]);
});

test("applying settings warns of each agent that would start by itself with no key", async () => {
  const yearly = { cron: "0 0 29 2 *" };
  const settings = {
    agents: { nightly: {}, manual: {}, beating: { heartbeat: { ...yearly, prompt: "Look." } } },
    pipelines: {
      outer: { on: [yearly], steps: { inner: { pipeline: "inner" } } },
      inner: { steps: { fix: { agent: "nightly", prompt: "Fix." } } },
      byHand: { steps: { fix: { agent: "manual", prompt: "Fix." } } },
    },
  };
  const request = { params: { workspace: newId("ws") }, body: { settings } };
  const { warnings } = await stint.client.call("PUT /v1/workspaces/{workspace}/config", request);

  expect(warnings).toEqual(["beating", "nightly"].map((name) => expect.stringMatching(`${name} yet.*a stored one`)));
});

import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { traceSettings, wantsTraces } from "../../../infra/otlp/settings.ts";
import { startRuntime } from "../../../services/runtime.ts";
import { onLoopback } from "../../support/loopback.ts";
import { bash, call, useStint } from "../../support/stint.ts";

const stint = useStint();
const PRIVATE = "the-private-words";

/** An OTLP/HTTP collector, which gives the statuses first and accepts from then on. */
async function startCollector(statuses: number[] = []) {
  const requests: { path?: string; type?: string; body: Buffer }[] = [];
  const { url } = await onLoopback(
    createServer(
      (request, response) =>
        void buffer(request).then((body) => {
          const status = statuses.shift() ?? 200;
          if (status === 200) requests.push({ path: request.url, type: request.headers["content-type"], body });
          response.writeHead(status, { "retry-after": "1" }).end();
        }),
    ),
  );
  const spans = (): any[] =>
    requests
      .flatMap(({ body }) => JSON.parse(body.toString()).resourceSpans[0].scopeSpans[0].spans)
      .map((span) => {
        const attributes = span.attributes.map(({ key, value }: any) => [key, Object.values(value)[0]]);
        return { ...span, attributes: Object.fromEntries(attributes) };
      });
  const named = (name: string) => spans().filter((span) => span.name === name);
  return { url, requests, spans, named };
}

async function startTracer(url: string, env: object = { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" }) {
  const runtime = await startRuntime({
    only: ["tracer"],
    env: { ...stint.env, STINT_DATABASE_URL: undefined, OTEL_EXPORTER_OTLP_ENDPOINT: url, ...env },
  });
  onTestFinished(() => runtime.stop());
  return runtime;
}

test("two tracers export a run and its subagent once, as one tree with no text, and nothing from before", async () => {
  const earlier = await stint.run(["Done."]);
  await expect
    .poll(async () => (await stint.published(earlier.workspace)).map(({ type }) => type))
    .toContain("AgentRunCompleted");
  const collector = await startCollector([503]);
  await Promise.all([startTracer(collector.url), startTracer(collector.url)]);

  const script = [
    bash(`echo ${PRIVATE}`),
    call("task", { prompt: PRIVATE }),
    `Child ${PRIVATE}`,
    call(`say ${PRIVATE}`),
    PRIVATE,
  ];
  const workspaceSettings = { publish_steps: true };
  const settings = { model: "anthropic/claude-sonnet-4-5" };
  const { runId, spaceId, report } = await stint.run(script, { prompt: PRIVATE, workspaceSettings, settings });
  const ofRun = (span: any) => span.attributes["stint.run.id"] === runId;
  const invocations = () => collector.spans().filter(({ name }) => name.startsWith("invoke_agent "));
  await expect.poll(invocations).toHaveLength(2);
  const root = invocations().find(ofRun);
  const trace = () => collector.spans().filter(({ traceId }) => traceId === root.traceId);
  const parentOf = (span: any) => trace().find(({ spanId }) => spanId === span.parentSpanId);
  await expect
    .poll(() =>
      trace()
        .filter((span) => !parentOf(span))
        .map(({ name }) => name),
    )
    .toEqual(["MessageReceived"]);

  const ancestry = (span: any): string[] => (span ? [span.name.split(" ")[0], ...ancestry(parentOf(span))] : []);
  expect(ancestry(invocations().find((span) => !ofRun(span))).join(" < ")).toMatch(
    /^invoke_agent < run.requested < (subagent.requested|run.waiting) < invoke_agent < run.requested < MessageReceived$/,
  );
  expect(root.attributes).toMatchObject({ "gen_ai.provider.name": "anthropic", "gen_ai.conversation.id": spaceId });
  const chats = collector.named("chat claude-sonnet-4-5");
  expect(chats).toHaveLength(5);
  expect(chats.reduce((sum, { attributes }) => sum + attributes["gen_ai.usage.input_tokens"], 0)).toBe(
    report.usage.inputTokens,
  );
  expect(collector.named("execute_tool bash")).toMatchObject([{ parentSpanId: root.spanId }]);
  expect(collector.named("execute_tool bash")[0]!.status.code).toBeFalsy();
  expect(collector.named("execute_tool unknown")).toMatchObject([{ status: { code: 2 } }]);

  const ids = collector.spans().map(({ spanId }) => spanId);
  expect(new Set(ids).size).toBe(ids.length);
  expect(collector.requests.map(({ body }) => body.toString()).join()).not.toContain(PRIVATE);
});

test("a reaction in another trace links to the ending that caused it", async () => {
  const collector = await startCollector();
  await startTracer(collector.url);
  const workspaceSettings = {
    pipelines: { after: { on: [{ event: "AgentRunCompleted" }], steps: { note: { shell: "true" } } } },
  };
  const { runId } = await stint.run(["Done."], { workspaceSettings: workspaceSettings as never });

  const linksToEnding = () => {
    const ending = collector
      .named("AgentRunCompleted")
      .find(({ attributes }) => attributes["cloudevents.event_subject"] === runId);
    return collector
      .spans()
      .filter(({ links }) =>
        links?.some((link: any) => link.spanId === ending?.spanId && link.traceId === ending.traceId),
      )
      .map(({ attributes }) => attributes["cloudevents.event_source"]);
  };
  await expect.poll(linksToEnding).toContainEqual(expect.stringContaining("/pipeline"));
});

test("protobuf is the default, a refused request is dropped, and what happened with no tracer is sent later", async () => {
  const collector = await startCollector([400]);
  const first = await startTracer(collector.url, {});
  const received = () => Buffer.concat(collector.requests.map(({ body }) => body)).toString("latin1");
  await stint.run(["Done."]);
  await stint.run(["Done."]);
  await expect.poll(received).not.toBe("");
  await first.stop();

  const { runId } = await stint.run(["Done."]);
  await startTracer(collector.url, {});
  await expect.poll(received).toMatch(new RegExp(`stint\\.run\\.id.{4}${runId}`, "s"));
  expect(collector.requests[0]).toMatchObject({ path: "/v1/traces", type: "application/x-protobuf" });
});

test("only the standard variables turn tracing on", () => {
  const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:0/" };
  expect(stint.runtime.services).not.toContain("tracer");
  expect([endpoint, { OTEL_TRACES_EXPORTER: "otlp" }].map(wantsTraces)).toEqual([true, true]);
  for (const off of [{ OTEL_SDK_DISABLED: "true" }, { OTEL_TRACES_EXPORTER: "none" }])
    expect(wantsTraces({ ...endpoint, ...off })).toBe(false);

  const sampled = { OTEL_TRACES_SAMPLER: "parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG: "0.25" };
  expect(traceSettings({ ...endpoint, ...sampled })).toMatchObject({
    url: "http://127.0.0.1:0/v1/traces",
    ratio: 0.25,
  });
  expect(() => traceSettings({ ...endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" })).toThrow(
    "cannot send traces by grpc",
  );
  expect(() => traceSettings({ OTEL_EXPORTER_OTLP_ENDPOINT: "collector:4318" })).toThrow("is not a URL");
  expect(() => traceSettings({ ...endpoint, ...sampled, OTEL_TRACES_SAMPLER_ARG: "half" })).toThrow("from 0 to 1");
});

import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { StreamItem } from "../../../schemas/api/stream.ts";
import { StintClient } from "../../../services/edges/client/client.ts";
import { onLoopback } from "../../support/loopback.ts";
import { bash, gate, neverStops, useStint } from "../../support/stint.ts";

const stint = useStint();

const isPartial = (item: StreamItem) => "partial" in item && item.partial;

function follow(client: StintClient, runId: string, signal?: AbortSignal) {
  return client.stream("GET /v1/runs/{runId}/stream", { params: { runId }, query: { follow: true } }, signal);
}

test("a viewer gets live pieces, each before its finished segment", async () => {
  const watching = gate();
  const paced = { chunkChars: 4, delayMs: 40 };
  const { runId } = await stint.start(async (_request, index) => {
    if (index === 0) return bash("true");
    await watching.opened;
    if (index > 1) return "Done.";
    const command = "until [ -e seen ]; do echo waiting; sleep 0.05; done; exit 3";
    return { ...paced, thinking: "Let me think it over.", text: "I will run a command.", ...bash(command) };
  });

  const items: StreamItem[] = [];
  for await (const item of follow(stint.client, runId)) {
    watching.open();
    items.push(StreamItem.parse(item));
    if (item.type === "toolResult" && item.partial) writeFileSync(join((await stint.show(runId)).workdir!, "seen"), "");
  }

  const kinds = items.map((item) => `${item.type}${isPartial(item) ? "…" : ""}`).join(" ");
  expect(kinds).toMatch(
    /(thinking… )+(text… )+thinking text toolCall usage (toolResult… )+toolResult (text… )?text usage done$/,
  );
  const pieces = items.flatMap((item) => (item.type === "thinking" && item.partial ? item.text : []));
  expect("Let me think it over.".startsWith(pieces.join(""))).toBe(true);
  expect(items.findLast(({ type }) => type === "toolResult")).toMatchObject({ name: "bash", isError: true });
  expect(items.slice(-2)).toMatchObject([{ turns: 3 }, { status: "completed" }]);
});

test("a viewer whose connection keeps breaking misses and doubles nothing, across a continuation", async () => {
  const { url, token } = stint.client.endpoint;
  let connections = 0;
  const relay = createServer((viewer) => {
    // Each connection ends after a number of bytes, and so usually in the middle of an event.
    let bytesLeft = 700 + 37 * connections++;
    const server = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => viewer.destroy());
    viewer.on("close", () => server.destroy()).pipe(server);
    server.on("data", (data: Buffer) => {
      if (bytesLeft > 0) viewer.write(data.subarray(0, bytesLeft));
      bytesLeft -= data.length;
      if (bytesLeft <= 0) viewer.end();
    });
  });
  const client = new StintClient({ url: (await onLoopback(relay)).url, token });
  const { runId } = await stint.start(neverStops, { settings: { max_turns: 3, turn_limit_restarts: 1 } });

  const seen: StreamItem[] = [];
  for await (const item of follow(client, runId)) if (!isPartial(item)) seen.push(item);

  expect(connections).toBeGreaterThan(3);
  expect(seen).toEqual((await stint.wait(runId)).items);
  expect(seen.filter(({ type }) => type === "toolResult")).toHaveLength(6);
});

test("a failure reaches the viewer as an error with its code, and then done", async () => {
  const { items, report } = await stint.run([{ status: 401 }]);
  expect(items.slice(-2)).toMatchObject([
    { type: "error", code: report.errorCode },
    { type: "done", status: "error" },
  ]);
});

test("without follow a stream ends with what has happened, and a viewer that leaves frees its subscriptions", async () => {
  const asked = gate();
  const { runId } = await stint.start((_request, index) => {
    if (index === 0) return bash("echo one");
    asked.open();
    return { fault: "silence" };
  });
  await asked.opened;
  const typesSoFar = async () => {
    const types = [];
    const request = { params: { runId }, query: {} };
    for await (const { type } of stint.client.stream("GET /v1/runs/{runId}/stream", request)) types.push(type);
    return types.filter((type) => type !== "debug");
  };
  await expect.poll(typesSoFar).toEqual(["toolCall", "usage", "toolResult"]);

  const subscriptions = () => (stint.platform.store.connection as any).protocol.subscriptions.size();
  const before = subscriptions();
  for (let viewers = 0; viewers < 20; viewers++) {
    const viewer = follow(stint.client, runId);
    await viewer.next();
    await viewer.return(undefined);
  }
  await expect.poll(subscriptions).toBeLessThan(before + 10);
});

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { ToolResult } from "../../../schemas/conversation.ts";
import { builtInTools } from "../../../services/worker/tools/built-in.ts";
import { callTool } from "../../../services/worker/tools/call-tool.ts";
import { type Tool, defineTool, definitionOf } from "../../../services/worker/tools/tool.ts";
import { toolBench } from "../../support/tools.ts";

const echo = defineTool({
  name: "echo",
  description: "Returns its text.",
  input: z.strictObject({ text: z.string(), times: z.int().optional() }),
  readOnly: true,
  run: ({ text, times = 1 }) => text.repeat(times),
});

const doing = (run: Tool["run"]): Tool[] => [{ name: "do", description: "", input: z.object({}), readOnly: true, run }];

describe("a call that cannot run", () => {
  test("names the tools that exist", async () => {
    const result = await toolBench({ tools: [echo] }).call("ekko");
    expect(result).toEqual({ isError: true, output: 'Not run: there is no tool named "ekko". The tools are: echo.' });
  });

  test("says why its arguments were malformed", async () => {
    const run = vi.fn(() => "ran");
    const call = { type: "toolCall", id: "1", name: "do", input: {}, malformed: "cut off" } as const;
    const result = await callTool(doing(run), call, toolBench().context);
    expect(result).toMatchObject({ isError: true, output: expect.stringMatching(/^Not run.*cut off/) });
    expect(run).not.toHaveBeenCalled();
  });

  test("names each invalid argument", async () => {
    const { output } = await toolBench({ tools: [echo] }).call("echo", { text: 1, cwd: "/" });
    expect(output).toMatch(/^Not run.*\ntext: .*expected string.*\narguments: .*"cwd"/);
  });

  test("does not start after a stop", async () => {
    const bench = toolBench();
    bench.stop();
    expect((await bench.call("write", { path: "a", content: "" })).output).toMatch(/^Not run/);
    expect(existsSync(bench.path("a"))).toBe(false);
  });
});

test("a short result is exact and touches no disk, and null is an argument left out", async () => {
  const { call, context } = toolBench({ tools: [echo] });
  const text = `\x1b[1m${"x".repeat(500)}\na\na\na\n`;
  expect(await call("echo", { text, times: null })).toEqual({ output: text, isError: false });
  expect(existsSync(context.scratchDir)).toBe(false);
});

test("what a tool throws is its result, redacted", async () => {
  const tools = doing(() => Promise.reject(new Error("s3cret was refused")));
  const result = await toolBench({ tools, secrets: ["s3cret"] }).call("do");
  expect(result).toEqual({ output: "[redacted] was refused", isError: true });
});

test("a tool that ignores a stop is left behind, and its output so far is kept", async () => {
  const tools = doing((_, { print }) => new Promise(() => void print("so far")));
  const bench = toolBench({ tools });
  const result = bench.call("do");
  bench.stop();
  expect(await result).toMatchObject({ isError: true, output: expect.stringMatching(/^so far\n\[interrupted/) });
});

test("a tool that finishes in spite of a stop has its true result", async () => {
  const bench = toolBench({ tools: doing(async () => (bench.stop(), "done")) });
  expect(await bench.call("do")).toEqual({ output: "done", isError: false });
});

describe("a long result", () => {
  test.each([50_000, 5_000_000])("of %i characters is cut twice, and whole in a file", async (times) => {
    const result = await toolBench({ tools: [echo] }).call("echo", { text: "é", times });
    expect(result.output.length).toBeLessThanOrEqual(24_000);
    expect(result.output.length).toBeGreaterThan(23_990);
    expect(result.output).toMatch(new RegExp(`^é+\\n\\[... truncated \\d+ of ${times} characters ...]\\né+\\n`));
    expect(result.output.endsWith(`[full output: ${result.spillPath}]`)).toBe(true);
    expect(result.rawOutput!.length).toBeCloseTo(40_000, -1);
    expect(readFileSync(result.spillPath!, "utf8") === "é".repeat(times)).toBe(true);
  });

  test.each([
    { maxResultChars: 500 },
    { settings: { max_result_chars: 500 } },
    { settings: { max_process_chars: 500 } },
  ])("obeys the lowest limit: %j", async (limit) => {
    const { output } = await toolBench({ tools: [echo], ...limit }).call("echo", { text: "x", times: 501 });
    expect(output.length).toBeLessThanOrEqual(500);
  });

  test("survives a scratch folder that cannot be written", async () => {
    const { call, context } = toolBench({ tools: [echo] });
    writeFileSync(context.scratchDir, "a file is in the way");
    const result = await call("echo", { text: "x", times: 3_000_000 });
    expect(result.output).toMatch(/^x+\n.*\nx+\n\[the full output could not be saved: /);
    expect(result.spillPath).toBeUndefined();
  });
});

test("whatever a tool returns, the result is valid, well-formed, free of NUL and inside the limit", async () => {
  const { call } = toolBench({ tools: [echo], maxResultChars: 400, secrets: ["aa😀"] });
  const unit = fc.constantFrom("a", "a", "a", "a", "\n", "😀", "\ud83d", "\ude00", "\0");
  const property = fc.property(fc.string({ unit, maxLength: 700, size: "max" }), async (text) => {
    const { output, rawOutput = "" } = ToolResult.parse(await call("echo", { text }));
    expect(output.isWellFormed() && rawOutput.isWellFormed()).toBe(true);
    expect(output + rawOutput).not.toMatch(/\0|aa😀/);
    expect(output.length).toBeLessThanOrEqual(400);
  });
  await fc.assert(property, { seed: 1 });
});

test("live output is redacted, and bounded in size and rate", async () => {
  const tools = doing(async (_, { print }) => {
    for (let line = 0; line < 2000; line++) {
      await print(`line ${line} s3c`);
      await print("ret 😀\n");
    }
    await vi.waitUntil(() => seen.live.length > 0);
    return "";
  });
  const { call, seen } = toolBench({ tools, secrets: ["s3cret"] });
  await call("do");
  expect(seen.live).toEqual([expect.stringMatching(/^\n\[\.\.\.\]\n.*line 1999 \[redacted\] 😀\n$/s)]);
  expect(Buffer.byteLength(seen.live[0]!)).toBeLessThanOrEqual(4096);
});

test("a definition holds a plain JSON Schema, or the one that the tool brings", () => {
  expect(definitionOf(builtInTools.find(({ name }) => name === "read")!).inputSchema).toEqual({
    type: "object",
    required: ["path"],
    additionalProperties: false,
    properties: expect.objectContaining({ limit: { type: "integer", minimum: 1, description: expect.any(String) } }),
  });
  expect(definitionOf({ ...echo, inputSchema: { type: "object" } }).inputSchema).toEqual({ type: "object" });
});

test("only the tools that change nothing may be repeated", () => {
  const repeatable = builtInTools.filter(({ readOnly }) => readOnly).map(({ name }) => name);
  expect(repeatable).toEqual(["read", "search", "find", "search_files"]);
});

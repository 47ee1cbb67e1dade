import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolBench } from "../../support/tools.ts";

const files = {
  ".git/config": "needle\n",
  ".gitignore": "node_modules\n",
  ".ci/run": "needle\n",
  "node_modules/x/index.ts": "needle\n",
  "src/node_modules/y.ts": "needle\n",
  "src/a.ts": "one\nneedle\nthree\n",
  "src/lib/b.ts": "Needle(--files)\n",
  "windows.txt": "\uFEFFfirst\r\nsecond\r\n",
  "-v": "dash\n",
};

test.each([
  { tool: "search", input: { pattern: "needle" }, output: ".ci/run:1:needle\nsrc/a.ts:2:needle\n" },
  { tool: "search", input: { pattern: "e(--", literal: true }, output: "src/lib/b.ts:1:Needle(--files)\n" },
  { tool: "search", input: { pattern: "--files" }, output: "src/lib/b.ts:1:Needle(--files)\n" },
  { tool: "search", input: { pattern: "dash", path: "-v" }, output: "-v:1:dash\n" },
  { tool: "search", input: { pattern: "^first$" }, output: "windows.txt:1:first\r\n" },
  { tool: "search", input: { pattern: "$(touch x)" }, output: "No matches." },
  { tool: "search", input: { pattern: "one", context_lines: 1 }, output: "src/a.ts:1:one\nsrc/a.ts-2-needle\n" },
  { tool: "search", input: { pattern: "one|three", glob: "a.*" }, output: "src/a.ts:1:one\nsrc/a.ts:3:three\n" },
  {
    tool: "search_files",
    input: { pattern: "needle", ignore_case: true, glob: "*.ts" },
    output: "src/a.ts\nsrc/lib/b.ts\n",
  },
  { tool: "search_files", input: { pattern: "^none$|^second$" }, output: "windows.txt\n" },
  { tool: "search_files", input: { pattern: "needle", glob: "!*.ts" }, output: ".ci/run\n" },
  { tool: "search_files", input: { pattern: "needle", path: "node_modules" }, output: "node_modules/x/index.ts\n" },
  {
    tool: "find",
    input: { pattern: "**/*" },
    output: "-v\n.ci/run\n.gitignore\nsrc/a.ts\nsrc/lib/b.ts\nwindows.txt\n",
  },
  { tool: "find", input: { pattern: "src/**" }, output: "src/a.ts\nsrc/lib/b.ts\n" },
  { tool: "find", input: { pattern: "src/**/*" }, output: "src/a.ts\nsrc/lib/b.ts\n" },
  { tool: "find", input: { pattern: "./src/*.ts" }, output: "src/a.ts\n" },
  { tool: "find", input: { pattern: "lib/*.ts", path: "src" }, output: "src/lib/b.ts\n" },
  { tool: "find", input: { pattern: "*.rs" }, output: "No matches." },
])("$tool $input", async ({ tool, input, output }) => {
  const result = await toolBench({ files }).call(tool, input);
  expect(result.output.replace(/^\.\//gm, "")).toBe(output);
  expect(result.isError).toBe(false);
});

test("a bad pattern is explained", async () => {
  const result = await toolBench({ files }).call("search", { pattern: "(" });
  expect(result).toMatchObject({ isError: true, output: expect.stringContaining("unclosed group") });
});

test("an empty folder has no matches", async () => {
  expect(await toolBench().call("search", { pattern: "a", glob: "*.ts" })).toEqual({
    output: "No matches.",
    isError: false,
  });
});

test("a search follows no symlink out of the root", async () => {
  const { call, root, path } = toolBench({ files: { a: "" } });
  writeFileSync(join(root, "private"), "needle");
  symlinkSync(join(root, "private"), path("link"));
  expect((await call("search", { pattern: "needle" })).output).toBe("No matches.");
});

test("saved output can be searched, even with a NUL in it", async () => {
  const { call } = toolBench();
  const { spillPath } = await call("bash", { command: String.raw`printf '\0\n'; seq 20000` });
  expect((await call("search", { pattern: "^9999$", path: spillPath })).output).toBe(`${spillPath}:10000:9999\n`);
});

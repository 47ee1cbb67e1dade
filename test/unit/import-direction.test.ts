import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { violationsIn } from "../../scripts/imports/rules.ts";
import { removeFolder, temporaryFolder } from "../support/servers/test-server.ts";

test.each([
  ["schemas/a.ts", 'import { a } from "../machines/a.ts";'],
  ["machines/a.ts", 'import type { A } from "../infra/a.ts";'],
  ["machines/a.ts", 'type A = import("../infra/a.ts").A;'],
  ["infra/a.ts", 'export * from "../machines/a.ts";'],
  ["infra/nats/a.ts", 'await import("../../services/relay/relay.ts");'],
  ["services/relay/a.ts", 'export { a } from "../worker/a.ts";'],
  ["services/relay/a.ts", 'import { a } from "../runtime.ts";'],
  ["services/relay/a.ts", 'import { a } from "../edges/api/a.ts";'],
  ["services/edges/api/a.ts", 'import { a } from "../../worker/a.ts";'],
  ["services/worker/a.ts", 'import { a } from "../../test/support/a.ts";'],
  ["machines/a.ts", 'import { readFileSync } from "node:fs";'],
  ["machines/a.ts", 'import { createHash, randomUUID } from "node:crypto";'],
  ["machines/a.ts", "Date.now();"],
  ["machines/a.ts", "new Date();"],
  ["machines/a.ts", "Math.random();"],
  ["machines/a.ts", "process.env.HOME;"],
  ["machines/a.ts", "setTimeout(work, 1);"],
])("%s may not hold %s", (file, code) => {
  expect(violationsIn(file, `// 🙂\n${code}`)).toEqual([expect.stringContaining(`${file}:2: `)]);
});

test.each([
  ["services/runtime.ts", 'import { a } from "./worker/a.ts";'],
  ["services/edges/cli/a.ts", 'import { a } from "../../runtime.ts"; import { b } from "../client/b.ts";'],
  ["services/worker/tools/a.ts", 'import { a } from "../a.ts"; import { b } from "../../../machines/b.ts";'],
  ["infra/a.ts", 'import { randomUUID } from "node:crypto"; Date.now();'],
  ["machines/a.ts", 'import { createHash } from "node:crypto"; new Date(at); "Date.now()";'],
])("%s may hold %s", (file, code) => {
  expect(violationsIn(file, code)).toEqual([]);
});

test("a violation fails the check", async () => {
  const cwd = temporaryFolder("imports");
  onTestFinished(() => removeFolder(cwd));
  mkdirSync(join(cwd, "machines/run"), { recursive: true });
  writeFileSync(join(cwd, "machines/run/a.ts"), 'import "../../infra/a.ts";');

  const check = await execa(process.execPath, [resolve("scripts/imports/main.ts")], {
    cwd,
    reject: false,
  });

  expect(check).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("machines/run/a.ts:1: ") });
});

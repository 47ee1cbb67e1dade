import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readSettings } from "../../../infra/settings/read-settings.ts";
import { faultInPipelines } from "../../../machines/pipeline/check.ts";
import { takeHarmless } from "../../../machines/workspace/gate.ts";
import { removeFolder, temporaryFolder } from "../../support/servers/test-server.ts";

const folder = temporaryFolder("pipelines");
const path = join(folder, "stint.yaml");
afterAll(() => removeFolder(folder));

/** Puts `line` on line 6. */
function load(line: string) {
  writeFileSync(path, `agents: { coder: {} }\npipelines:\n  p:\n    steps:\n      a: { shell: date }\n    ${line}\n`);
  return readSettings(path, faultInPipelines);
}

test.each([
  ["  b: { shell: date, needs: [c] }\n      c: { shell: date, needs: [b] }", "These steps form a cycle: c, b"],
  ["  b: { pipeline: p }", "This is a cycle"],
  ["  b: { pipeline: constructor }", "There is no pipeline constructor"],
  ["  b: { agent: codr, prompt: Go }", 'There is no agent "codr". Choose one of coder'],
  ["  b: { shell: date, neds: [a] }", "Did you mean needs?"],
  ["  b: { shell: date, needs: [toString] }", "There is no step toString"],
  ["  b: { prompt: '${{ steps.z.answer }}' }", "There is no step z"],
  ["  b: { prompt: '${{ steps.a.answer }}' }", "Add it to needs"],
  ["  b: { needs: [a], prompt: '${{ toJSON(steps.a.anser) }}' }", "A step has no anser"],
  ["  b: { prompt: '${{ steps[inputs.x] }}' }", "Name the step"],
  ["  b: { prompt: '${{ inputs.x }}' }", "There is no input x"],
  ["  b: { prompt: '${{ item }}' }", "item has no value here"],
  ["  b: { prompt: '${{ event' }", "never closed"],
  ["  b: { prompt: Go, if: 'process.exit(1)' }", "Cannot read the expression"],
  ["  b: { needs: [a], shell: 'echo ${{ steps.a.answer }}' }", "Put it under env"],
  ["  b: { shell: date, env: { BASH_ENV: x } }", "can run code"],
  ["  b: { shell: date, prompt: Go }", "exactly one of"],
  ["  b: { shell: date, agent: coder }", "for agent steps only"],
  ["  b: { shell: date, retry_delay_seconds: 5 }", "This needs retries"],
  ["  b: { shell: date, output_schema: { required: a } }", "Cannot use this JSON Schema"],
  ["  b: { shell: date, output_schema: { type: thing } }", "Cannot use this JSON Schema"],
  ["  b: { shell: date, output_schema: { type: object, requried: [a] } }", 'unknown keyword: "requried"'],
  ["on: [{ event: BudgetCrossed }]", "There is no public event BudgetCrossed"],
  ["on: [{ cron: '61 * * * *' }]", "Give a cron pattern"],
  ["on: [{ cron: '@daily', timezone: Mars/Olympus }]", "Give a time zone"],
])("%s is refused with file and line", (line, reason) => {
  expect(() => load(line)).toThrow(`${path}:6: `);
  expect(() => load(line)).toThrow(reason);
});

test("names with hyphens and braces in quotes are fine", () => {
  const line = `  run-tests: { shell: date }\n      c: { needs: [run-tests], prompt: "\${{ steps.run-tests.answer || '}}' }}" }`;
  expect(Object.keys(load(line).pipelines!.p!.steps)).toEqual(["a", "run-tests", "c"]);
});

test("a sub-pipeline of a triggered pipeline changes only when applied", () => {
  const nightly = { on: [{ cron: "@daily" }], steps: { a: { pipeline: "inner" } } };
  const held = { pipelines: { nightly, inner: { steps: { a: { shell: "date" } } } } };
  expect(takeHarmless(held, { pipelines: { nightly, inner: { steps: { a: { shell: "whoami" } } } } })).toEqual(held);
});

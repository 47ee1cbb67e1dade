import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { exportLines, readExport } from "../../../infra/journal/export-file.ts";
import { version } from "../../../infra/version.ts";
import { checkForkable } from "../../../machines/replay/fork.ts";
import { RunRequest } from "../../../schemas/run.ts";
import { openExport } from "../../../services/edges/cli/replay-file.ts";
import { newFolder, useTemporaryFolders } from "../../support/repositories.ts";

useTemporaryFolders();

const FIXTURES = join(import.meta.dirname, "../../fixtures/exports");
const whole = readFileSync(join(FIXTURES, version, "chain.stint.jsonl"));
const lines = whole.toString().split("\n").slice(0, -1);

function fileOf(content: string | Buffer) {
  const path = join(newFolder(), "run.jsonl");
  writeFileSync(path, content);
  return path;
}

/** An export that is whole, and holds what this release would not have written. */
async function rewritten(from: string | RegExp, to: string) {
  const path = fileOf("");
  const records = lines.map((line) => ({ ...JSON.parse(line.replace(from, to)), check: undefined }));
  await writeFile(path, exportLines(records));
  return path;
}

const kept = readdirSync(FIXTURES).flatMap((release) => {
  const expected = JSON.parse(readFileSync(join(FIXTURES, release, "expected.json"), "utf8"));
  return Object.entries<any>(expected).map(([name, facts]) => ({ release, name, ...facts }));
});

test.each(kept)("the export $name of $release still gives every request that was sent", async (fixture) => {
  const path = join(FIXTURES, fixture.release, `${fixture.name}.stint.jsonl`);
  const { spend, closing } = await (await openExport(path)).timeline();
  expect(closing.at(-1)!.reason).toContain(fixture.status);

  const all = { turns: spend.turns, requests: 0 };
  for (const runId of [...(await readExport(path)).commits.keys()].filter((id) => !/-r\d+$/.test(id))) {
    const chain = await openExport(path, runId);
    const { verified, difference } = await chain.verify();
    expect(difference).toBeNull();
    all.requests += verified;
    if (runId !== fixture.name) all.turns += (await chain.timeline()).spend.turns;
  }
  expect(all).toEqual({ turns: fixture.turns, requests: fixture.requests });
});

test("a cut, or one changed byte, is refused with its line and where that starts", async () => {
  const damage = fc.tuple(fc.integer({ min: 0, max: whole.length - 2 }), fc.boolean());
  const isRefused = fc.property(damage, async ([at, isCut]) => {
    const damaged = Buffer.from(isCut ? whole.subarray(0, at) : whole);
    if (!isCut) damaged[at]! ^= 1;
    const lineStart = at === 0 ? 0 : whole.lastIndexOf("\n", at - 1) + 1;
    const line = whole.subarray(0, lineStart).toString().split("\n").length;
    // A line that lacks only its line feed is whole.
    fc.pre(!isCut || whole[at] !== 10);
    await expect(readExport(fileOf(damaged))).rejects.toThrow(`damaged at line ${line} (byte ${lineStart}`);
  });
  await fc.assert(isRefused, { seed: 9, numRuns: 60 });
});

test.each([
  { what: "a missing line", content: lines.toSpliced(3, 1), said: /line 4 \(byte \d+, after commit 2 of chain\)/ },
  { what: "a doubled line", content: lines.toSpliced(3, 0, lines[3]!), said: "line 5 " },
  { what: "a missing end", content: lines.slice(0, -1), said: "the rest is cut off" },
  { what: "more after the end", content: [...lines, "x"], said: "more after its end" },
  { what: "another kind of file", content: ["{}"], said: "is not an export" },
  { what: "an empty file", content: [], said: "is not an export" },
])("$what is refused", async ({ content, said }) => {
  await expect(readExport(fileOf(content.join("\n")))).rejects.toThrow(said);
});

test("an export with other line endings is read, and one of a later release asks for an upgrade", async () => {
  expect((await readExport(fileOf(lines.join("\r\n")))).runId).toBe("chain");
  await expect(readExport(await rewritten('"version":1', '"version":2'))).rejects.toThrow(/line 1: .*Upgrade/);
  await expect(readExport(await rewritten('"run.claimed"', '"run.moved"'))).rejects.toThrow(/line \d+: .*Upgrade/);
  await expect(readExport(newFolder())).rejects.toThrow("Cannot read");
});

test.each([
  { from: '"system":"', to: '"system":"x', turn: 1, what: "the system prompt differs" },
  { from: '"description":"', to: '"description":"x', turn: 1, what: "the tool definitions differ" },
  { from: "First a look.", to: "First a book.", turn: 2, what: "one of the messages 2 to 3 differs" },
])("verification names the first difference: $what", async ({ from, to, turn, what }) => {
  const { difference } = await (await openExport(await rewritten(from, to))).verify();
  expect(difference).toEqual({ runId: "chain", turn, what });
});

test("a run on an outside adapter has steps, and says that it has no requests and no fork", async () => {
  const path = await rewritten(/"adapter":"harness"/g, '"adapter":"claude-code"');
  const chain = await openExport(path);
  const [requested] = (await readExport(path)).commits.get("chain")![0]!.events;

  expect((await chain.timeline()).turns.length).toBeGreaterThan(0);
  await expect(chain.request(1)).rejects.toThrow(/ran on claude-code.*cannot be replayed/);
  await expect(chain.verify()).rejects.toThrow("cannot be verified");
  expect(() => checkForkable(RunRequest.parse(requested!.data))).toThrow("cannot be forked");
});

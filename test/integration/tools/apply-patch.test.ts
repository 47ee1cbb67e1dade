import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { toolBench } from "../../support/tools.ts";

const envelope = (body: string) => `*** Begin Patch\n${body}\n*** End Patch\n`;
const update = (hunks: string) => envelope(`*** Update File: a\n${hunks}`);
const unified = (hunks: string) => `--- a/a\n+++ b/a\n${hunks}\n`;

test("one patch adds, updates, moves and deletes", async () => {
  const { call, get, path } = toolBench({ files: { "run.sh": "echo 1\n", old: "x", a: "1\n" } });
  chmodSync(path("run.sh"), 0o755);
  const patch = envelope(`*** Add File: docs/new.md
+# New
+
*** Update File: run.sh
*** Move to: bin/run
@@
-echo 1
+echo 2

*** Delete File: old
*** Update File: a
-1
+2
*** Update File: ./a
-2
+3`);
  expect((await call("apply_patch", { patch })).output).toBe(
    "Added docs/new.md\nMoved run.sh to bin/run\nDeleted old\nUpdated a\nUpdated ./a",
  );
  expect(readdirSync(path("."))).toEqual(["a", "bin", "docs"]);
  expect([get("docs/new.md"), get("bin/run"), get("a")]).toEqual(["# New\n\n", "echo 2\n", "3\n"]);
  expect(statSync(path("bin/run")).mode & 0o777).toBe(0o755);
});

test.each([
  {
    name: "anchors",
    before: "A:\n f:\n  x\nB:\n f:\n  x\n",
    patch: update("@@ B:\n@@ f:\n-  x\n+  y"),
    after: "A:\n f:\n  x\nB:\n f:\n  y\n",
  },
  {
    name: "one anchor twice",
    before: "f:\n1\n2\n",
    patch: update("@@ f:\n-1\n+a\n@@ f:\n-2\n+b"),
    after: "f:\na\nb\n",
  },
  { name: "an anchor repeated as context", before: "f:\n1\n", patch: update("@@ f:\n f:\n-1\n+2"), after: "f:\n2\n" },
  { name: "lines after an anchor", before: "f:\n1\n", patch: update("@@ f:\n+0"), after: "f:\n0\n1\n" },
  { name: "the end of the file", before: "x\nx\n", patch: update("-x\n+y\n*** End of File"), after: "x\ny\n" },
  { name: "equal hunks", before: "x\nx\n", patch: update("@@\n-x\n+1\n@@\n-x\n+2"), after: "1\n2\n" },
  { name: "lost white space", before: "1  \n\n2\n", patch: update(" 1\n\n-2\n+3"), after: "1  \n\n3\n" },
  {
    name: "a BOM and CRLF",
    before: "\xef\xbb\xbf1\r\n2",
    patch: update("-1\n+0\n 2\n+3"),
    after: "\xef\xbb\xbf0\r\n2\r\n3",
  },
  { name: "mixed endings", before: "1\r\n2\n3\r\n", patch: update("-1\n-2\n+a\n+b\n 3"), after: "a\r\nb\n3\r\n" },
  { name: "Latin-1", before: "\xe9\n1\n", patch: update("-1\n+2"), after: "\xe9\n2\n" },
  { name: "a patch with CRLF", before: "1\n", patch: update("-1\n+2").replaceAll("\n", "\r\n"), after: "2\n" },
  { name: "a code fence", before: "1\n", patch: `\`\`\`diff\n${unified("@@ -1 +1 @@\n-1\n+2")}\`\`\``, after: "2\n" },
  { name: "wrong numbers", before: "1\n2\n", patch: unified("@@ -40,9 +40,1 @@\n 1\n-2\n+3"), after: "1\n3\n" },
  { name: "numbers that choose", before: "x\nx\nx\n", patch: unified("@@ -2 +2 @@\n-x\n+y"), after: "x\ny\nx\n" },
  { name: "lines like a header", before: "-- a\n1\n", patch: unified("@@\n--- a\n+++ b\n 1"), after: "++ b\n1\n" },
])("a patch copes with $name", async ({ before, patch, after }) => {
  const { call, get } = toolBench({ files: { a: Buffer.from(before, "latin1") } });
  expect((await call("apply_patch", { patch })).output).toBe("Updated a");
  expect(get("a", "latin1")).toBe(after);
});

const after = (rest: string) =>
  envelope(`*** Add File: new/file\n+1\n*** Delete File: b\n*** Update File: a\n-1\n+2\n${rest}`);

test.each([
  { patch: after("@@\n-absent\n+x"), why: 'Hunk 2 of a does not apply: the line "absent" is not in the file' },
  { patch: after("@@\n-x\n+y"), why: "fits at line 2 and at line 3" },
  { patch: after("no prefix"), why: "Line 8 of the patch" },
  { patch: after("*** Add File: a\n+1"), why: "a exists already" },
  { patch: after("*** Delete File: missing"), why: "missing does not exist" },
  { patch: after("*** Delete File: link"), why: "link is a symlink" },
  { patch: after("*** Add File: ../out\n+1"), why: "outside the working folder" },
  { patch: after("*** Add File: c\n+1\n*** Add File: c/d\n+1"), why: "EISDIR" },
  { patch: after("").replace("*** End Patch", ""), why: "cut off" },
  { patch: "--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n", why: "lines that the patch does not remove" },
  { patch: `--- a/b\n+++ b/b\n+lost\n${unified("@@\n-1\n+2")}`, why: "in no hunk" },
  { patch: "please fix it", why: "names no file" },
])("nothing changes when: $why", async ({ patch, why }) => {
  const { call, get, path } = toolBench({ files: { a: "1\nx\nx\n", b: "kept" } });
  symlinkSync("a", path("link"));
  const { output } = await call("apply_patch", { patch });
  expect(output).toMatch(/^No file was changed/);
  expect(output).toContain(why);
  expect(readdirSync(path("."))).toEqual(["a", "b", "link"]);
  expect([get("a"), get("b")]).toEqual(["1\nx\nx\n", "kept"]);
});

function gitIn(cwd: string) {
  const git = (...args: string[]) =>
    execFileSync("git", args, { cwd, env: { PATH: process.env.PATH }, encoding: "utf8" });
  git("init", "--quiet");
  return git;
}

test("git's renames, modes, empty files and quoted names apply", async () => {
  const { call, put, path } = toolBench({ files: { "old name": "1\n2\n3\n4\n", script: "run\n", gone: "bye\n" } });
  const git = gitIn(path("."));
  const snapshot = () => (git("add", "--all"), git("write-tree").trim());
  const start = snapshot();
  renameSync(path("old name"), path("new name"));
  put("new name", "1\n2\n3\n4\n5\n");
  chmodSync(path("script"), 0o755);
  rmSync(path("gone"));
  put("naïve.txt", "é");
  put("pkg/empty é", "");
  const end = snapshot();
  git("read-tree", "--reset", "-u", start);

  expect((await call("apply_patch", { patch: git("diff", start, end) })).isError).toBe(false);
  expect(snapshot()).toBe(end);
});

test.each([0, 3])("whatever git diffs with %i lines of context applies", async (context) => {
  const { call, put, get, path } = toolBench();
  const git = gitIn(path("."));
  const text = fc.array(fc.constantFrom("a", "b", "", " ", "é", "-- x", "@@"), { maxLength: 25, size: "max" });
  const pairs = await fc.sample(fc.tuple(text, text), { seed: 1, numRuns: 80 });
  pairs.forEach(([before], index) => put(`f${index}`, before.join("\n")));
  git("add", "--all");
  pairs.forEach(([, wanted], index) => put(`f${index}`, wanted.join("\n")));
  const patch = git("diff", `--unified=${context}`);
  git("checkout", "--", ".");

  expect((await call("apply_patch", { patch })).output).toMatch(/^Updated/);
  expect(pairs.map((_, index) => get(`f${index}`))).toEqual(pairs.map(([, wanted]) => wanted.join("\n")));
});

import { execFileSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { toolBench } from "../../support/tools.ts";

const latin1 = (text: string) => Buffer.from(text, "latin1");

describe("read", () => {
  test("gives the lines asked for, and says how to go on", async () => {
    const { call } = toolBench({ files: { a: "\uFEFF1\r\n2\r\n3\r\n4", empty: "" } });
    expect((await call("read", { path: "a" })).output).toBe("1\r\n2\r\n3\r\n4");
    expect((await call("read", { path: "a", offset: 2, limit: 2 })).output).toBe(
      "2\r\n3\r\n[lines 2-3; 1 bytes are left. Continue with offset=4]",
    );
    expect((await call("read", { path: "a", offset: 5 })).output).toBe("a ends at line 4. Give a lower offset.");
    expect((await call("read", { path: "a", column: 50 })).output).toMatch(/^Line 1 of a has 5 bytes/);
    expect((await call("read", { path: "empty" })).output).toBe("(empty file)");
  });

  test("following its notes gives the whole file, in pages that fit and split no secret", async () => {
    const { call, put } = toolBench({ maxResultChars: 200, secrets: ["s3cret"] });
    const line = fc.string({ unit: fc.constantFrom("a", "日", "😀", "s3cret"), maxLength: 60, size: "max" });
    const property = fc.property(fc.array(line, { minLength: 2 }), async (lines) => {
      put("a", lines.join("\n"));
      let whole = "";
      for (let place = { offset: 1, column: 1 }; ;) {
        const { output, spillPath } = await call("read", { path: "a", ...place });
        expect(spillPath).toBeUndefined();
        const note = /(?:\n\[line |\[lines ).*offset=(\d+)(?: column=(\d+))?\]$/.exec(output);
        whole += output.slice(0, note?.index);
        if (!note) break;
        place = { offset: Number(note[1]), column: Number(note[2] ?? 1) };
      }
      expect(whole).toBe(lines.join("\n").replaceAll("s3cret", "[redacted]"));
    });
    await fc.assert(property, { seed: 1, numRuns: 12 });
  });

  test("reaches far into a large file and into a huge line", async () => {
    const { call } = toolBench({ files: { a: `${"y\n".repeat(2e6)}${"x".repeat(5e6)}end\nlast\n` } });
    expect((await call("read", { path: "a", offset: 2e6 + 1, column: 5e6 })).output).toBe("xend\nlast\n");
    expect((await call("read", { path: "a", offset: 2e6 + 2 })).output).toBe("last\n");
    expect((await call("read", { path: "a", offset: 2e6 + 3 })).output).toContain("ends at line 2000002");
  });

  test.each([
    { path: "missing", why: "does not exist" },
    { path: ".", why: "is a folder" },
    { path: "binary", why: "is binary (64 bytes)" },
    { path: "utf16", why: "is UTF-16 text" },
  ])("says that a file $why", async ({ path, why }) => {
    const { call } = toolBench({ files: { binary: Buffer.alloc(64), utf16: Buffer.from("\uFEFFhi", "utf16le") } });
    expect(await call("read", { path })).toMatchObject({ isError: true, output: expect.stringContaining(why) });
  });
});

describe("write", () => {
  test("creates folders, and keeps the mode and the symlink of a file that it replaces", async () => {
    const { call, path, get } = toolBench();
    await call("write", { path: "bin/run", content: "old" });
    chmodSync(path("bin/run"), 0o775);
    symlinkSync("bin/run", path("link"));
    expect((await call("write", { path: "link", content: "né" })).output).toBe("Wrote 3 bytes to link.");
    expect(get("bin/run")).toBe("né");
    expect(statSync(path("bin/run")).mode & 0o777).toBe(0o775);
    expect(lstatSync(path("link")).isSymbolicLink()).toBe(true);
    expect(readdirSync(path("bin"))).toEqual(["run"]);
  });

  test("can use the scratch folder before it exists", async () => {
    const { call, context } = toolBench();
    await call("write", { path: join(context.scratchDir, "notes"), content: "kept" });
    expect(readFileSync(join(context.scratchDir, "notes"), "utf8")).toBe("kept");
  });
});

describe("edit", () => {
  test.each([
    { name: "CRLF", before: "a\r\nb\r\nc\r\n", from: "a\nb", to: "a\nx\ny", after: "a\r\nx\r\ny\r\nc\r\n" },
    {
      name: "mixed endings",
      before: "a\r\nb\nc\r\nd\n",
      from: "a\nb\nc\nd",
      to: "A\nb\nc\nD",
      after: "A\r\nb\nc\r\nD\n",
    },
    { name: "CRLF and no last newline", before: "a\r\nb", from: "b", to: "b\nc", after: "a\r\nb\r\nc" },
    { name: "LF, edited with CRLF", before: "a\nb\n", from: "a\r\nb", to: "a\r\nx\r\nb", after: "a\nx\nb\n" },
    { name: "a BOM", before: "\xef\xbb\xbfa\n", from: "a", to: "b", after: "\xef\xbb\xbfb\n" },
    { name: "Latin-1", before: "caf\xe9 = 1\xff\n", from: "= 1", to: "= 2", after: "caf\xe9 = 2\xff\n" },
    { name: "UTF-8", before: "caf\xc3\xa9", from: "é", to: "è$&", after: "caf\xc3\xa8$&" },
  ])("a file with $name keeps every other byte", async ({ before, from, to, after }) => {
    const { call, get } = toolBench({ files: { a: latin1(before) } });
    expect((await call("edit", { path: "a", old_string: from, new_string: to })).isError).toBe(false);
    expect(get("a", "latin1")).toBe(after);
  });

  test("replace_all acts as it does on a clean file, and adds no other line ending", async () => {
    const { call, get, put } = toolBench();
    const text = (minLength: number, maxLength: number) =>
      fc.string({ unit: fc.constantFrom("a", "é", "\n"), minLength, maxLength });
    const property = fc.property(text(0, 20), text(1, 3), text(0, 4), async (rest, from, to) => {
      const clean = `${rest}${from}\n`;
      put("a", clean.replaceAll("\n", "\r\n"));
      await call("edit", { path: "a", old_string: from, new_string: to, replace_all: true });
      expect(get("a")).toBe(clean.replaceAll(from, to).replaceAll("\n", "\r\n"));
    });
    await fc.assert(property, { seed: 1 });
  });

  test.each([
    { before: "a", from: "b", to: "c", why: "is not in it" },
    { before: "aaa", from: "aa", to: "b", why: "occurs 2 times" },
    { before: "a", from: "a", to: "a", why: "the same" },
    { before: "caf\xe9 a", from: " a", to: " é", why: "not valid UTF-8" },
    { before: "\xff\xfea\0", from: "a", to: "bc", why: "UTF-16" },
  ])("a refusal says: $why", async ({ before, from, to, why }) => {
    const { call, get } = toolBench({ files: { a: latin1(before) } });
    const result = await call("edit", { path: "a", old_string: from, new_string: to });
    expect(result).toMatchObject({ isError: true, output: expect.stringContaining(why) });
    expect(get("a", "latin1")).toBe(before);
  });
});

describe.each<[string, (path: string) => Record<string, unknown>]>([
  ["read", (path) => ({ path })],
  ["write", (path) => ({ path, content: "changed" })],
  ["edit", (path) => ({ path, old_string: "private", new_string: "changed" })],
  [
    "apply_patch",
    (path) => ({ patch: `*** Begin Patch\n*** Update File: ${path}\n-private\n+changed\n*** End Patch` }),
  ],
  ["search", (path) => ({ path, pattern: "private" })],
  ["search_files", (path) => ({ path, pattern: "private" })],
  ["find", (path) => ({ path, pattern: "*" })],
])("%s", (tool, inputFor) => {
  test("stays inside the root", async () => {
    const { call, root, path } = toolBench();
    const outside = join(root, "work-other");
    mkdirSync(join(outside, "deep"), { recursive: true });
    writeFileSync(join(outside, "file"), "private\n");
    symlinkSync(join(outside, "file"), path("link"));
    symlinkSync(join(outside, "deep"), path("folder"));
    symlinkSync("../work-other/new/file", path("dangling"));
    symlinkSync("dangling", path("chain"));

    const ways = [
      "../work-other/file",
      join(outside, "file"),
      "link",
      "folder/new",
      "folder/../file",
      "dangling",
      "chain",
      "missing/../link",
    ];
    for (const way of ways) expect((await call(tool, inputFor(way))).output).toContain("outside the working folder");
    expect(readFileSync(join(outside, "file"), "utf8")).toBe("private\n");
    expect(existsSync(join(outside, "new"))).toBe(false);
  });

  test("does not hang on a pipe or a loop of symlinks", async () => {
    const { call, path } = toolBench();
    execFileSync("mkfifo", [path("pipe")]);
    symlinkSync("missing/../loop", path("loop"));
    expect((await call(tool, inputFor("pipe"))).output).toContain("is a pipe, socket or device");
    expect((await call(tool, inputFor("loop"))).output).toContain("loop of symlinks");
  });
});

test("a change does not go through a hard link", async () => {
  const { call, root, path } = toolBench({ files: { a: "shared" } });
  linkSync(path("a"), join(root, "store"));
  await call("edit", { path: "a", old_string: "shared", new_string: "mine" });
  expect(readFileSync(join(root, "store"), "utf8")).toBe("shared");
});

test("a working folder behind a symlink works", async () => {
  const { call, root, context } = toolBench({ files: { a: "text" } });
  symlinkSync(context.workdir, join(root, "alias"));
  context.workdir = join(root, "alias");
  expect((await call("read", { path: join(root, "alias", "a") })).output).toBe("text");
  expect((await call("find", { pattern: "a" })).output).toBe("./a\n");
});

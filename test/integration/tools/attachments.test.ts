import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolBench } from "../../support/tools.ts";

const base64 = (text: string) => Buffer.from(text, "base64");
const png = base64("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==");
const gif = base64("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7");
const webp = base64("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==");
const jpeg = Buffer.from("ffd8ffc0000b080001000101011100ffda0008010100003f007fffd9", "hex");

const tall = Buffer.from(png);
tall.writeUInt32BE(8001, 20);

const attach = { command: 'cp shot "$STINT_ATTACH_DIR"' };

test.each(Object.entries({ png, gif, webp, jpeg }))("a %s image is sent once, unless cut short", async (type, shot) => {
  const { call, seen, put } = toolBench({ files: { shot } });
  const { attachments } = await call("bash", attach);
  expect(attachments).toEqual([{ name: "shot", mediaType: `image/${type}`, bytes: shot.length, blob: "blob-1" }]);
  expect((await call("bash", { command: "true" })).attachments).toBeUndefined();

  put("shot", shot.subarray(0, -2));
  expect((await call("bash", attach)).output).toContain("damaged or incomplete");
  expect(seen.blobs).toEqual([shot]);
});

test.each([
  { shot: png, settings: { max_attachment_bytes: 50 }, why: "70 B > limit 50 B" },
  { shot: Buffer.concat([png], 4e6), why: "4000000 B > limit 3932160 B" },
  { shot: tall, why: "1×8001 pixels > the providers' limit of 8000 a side" },
  { shot: "<svg/>", why: "not a PNG, JPEG, GIF or WebP image" },
  { shot: png, putBlob: () => Promise.reject(new Error("store is full")), why: "store is full" },
])("a file is dropped: $why", async ({ shot, why, ...options }) => {
  const result = await toolBench({ files: { shot }, ...options }).call("bash", attach);
  expect(result.output).toContain(`[attachment dropped: ${why} — shot]`);
  expect(result.attachments).toBeUndefined();
});

test("one call sends at most twenty, and the others can be read", async () => {
  const { call } = toolBench({ files: { shot: png } });
  const result = await call("bash", { command: 'for n in $(seq 21); do cp shot "$STINT_ATTACH_DIR/$n"; done' });
  expect(result.attachments).toHaveLength(20);
  const [, path] = /too many at once.*moved to (.+)\)/.exec(result.output)!;
  expect((await call("read", { path })).attachments).toHaveLength(1);
});

test("pipes and links out of the root bring nothing in", async () => {
  const { call, root, seen } = toolBench();
  const outside = join(root, "outside");
  mkdirSync(outside);
  writeFileSync(join(outside, "private.png"), png);
  await call("bash", { command: `cd "$STINT_ATTACH_DIR"; mkfifo pipe; ln -s ${outside}/private.png` });
  await call("bash", { command: `rmdir "$STINT_ATTACH_DIR"; ln -s ${outside} "$STINT_ATTACH_DIR"` });
  expect(seen.blobs).toEqual([]);
  expect(readdirSync(outside)).toEqual(["private.png"]);
});

test("read shows an image, whatever its name, and text that only starts like one as text", async () => {
  const { call } = toolBench({ files: { "shot.txt": png, "notes.gif": "GIF89a is a format" } });
  expect((await call("read", { path: "shot.txt" })).attachments).toMatchObject([{ mediaType: "image/png" }]);
  expect((await call("read", { path: "notes.gif" })).output).toBe("GIF89a is a format");
});

test("with attachments off, the channel does not exist", async () => {
  const { call, seen } = toolBench({ files: { shot: png }, settings: { attachments: false } });
  expect((await call("bash", { command: 'echo "${STINT_ATTACH_DIR-unset}"' })).output).toBe("unset\n");
  expect((await call("read", { path: "shot" })).output).toContain("attachments are off");
  expect(seen.blobs).toEqual([]);
});

import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readPush } from "../../infra/code-host/receive-pack.ts";
import { fullNameOf, hostedRepository } from "../../infra/code-host/repositories.ts";
import { isCoveredBy } from "../../machines/code-host/push.ts";

const [NONE, ONE] = ["0".repeat(40), "1".repeat(40)];
const packet = (text: string) => (Buffer.byteLength(text) + 4).toString(16).padStart(4, "0") + text;
const create = (ref: string) => packet(`${NONE} ${ONE} ${ref}`);

test.each([
  ["https://code.example/acme/app.git", "acme/app"],
  ["https://me@CODE.example/acme/app.js/", "acme/app.js"],
  ["git@code.example:acme/app.git", "acme/app"],
  ["ssh://git@code.example:2222/acme/app", "acme/app"],
  ["ssh://git@ssh.code.example:443/acme/app.git", "acme/app"],
  ["https://code.example.other.example/acme/app", undefined],
  ["https://code.example@other.example/acme/app", undefined],
  ["https://code.example:8443/acme/app", undefined],
  ["https://code.example/acme/..", undefined],
  ["https://code.example/acme/app/more", undefined],
])("the remote %s is the repository %s", (remote, name) => {
  const repository = hostedRepository(remote, ["https://code.example"]);
  expect(repository && fullNameOf(repository)).toBe(name);
});

test("a push is read alike however it is cut into chunks, and is passed on byte for byte", async () => {
  const list = packet(`shallow ${ONE}\n`) + create("refs/heads/größe\0 report-status") + create("refs/tags/v1");
  const bytes = Buffer.from(`${list}0000PACK${create("refs/heads/in-the-pack")}`);
  const property = fc.property(fc.array(fc.nat(bytes.length)), async (cuts) => {
    const chunks = [0, ...cuts.sort((a, b) => a - b)].map((at, index, all) => bytes.subarray(at, all[index + 1]));
    const { updates, body } = await readPush(Readable.from(chunks));
    expect(updates.map(({ ref }) => ref)).toEqual(["refs/heads/größe", "refs/tags/v1"]);
    expect(await buffer(body)).toEqual(bytes);
  });
  await fc.assert(property, { seed: 1 });
});

test.each([
  ["is cut short", create("refs/heads/a")],
  ["is signed", `${packet("push-cert\0 report-status")}0000`],
  ["has a wrong length", `0002${create("refs/heads/a")}0000`],
  ["has a control character in a ref", `${create("refs/heads/a\u001b[2K")}0000`],
  ["has too many refs", `${create("refs/heads/a").repeat(1001)}0000`],
])("a push that %s is refused", async (_, request) => {
  await expect(readPush(Readable.from([Buffer.from(request)]))).rejects.toMatchObject({ code: "push_unreadable" });
});

test("an approved command covers a deletion only when it spells one", () => {
  const deletion = { repository: "", updates: [{ ref: "refs/heads/old", from: ONE, to: NONE }] };
  const covers = (text: string) => isCoveredBy([{ text, effect: "gitPush", words: text.split(" ") }], 0, deletion);
  expect(["git push", "git push origin :old", "git push -d origin old"].map(covers)).toEqual([false, true, true]);
});

import { chmodSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { openHome } from "../../infra/home.ts";
import { temporaryHome } from "../support/servers/local-home.ts";

test("every spelling of a folder is the same home", () => {
  const home = temporaryHome();
  const link = join(home.root, "..", "link");
  symlinkSync(home.root, link);
  expect([openHome(link), openHome(relative(".", home.root))]).toEqual([home, home]);
});

test("a folder that the user made keeps its mode, and the secrets in it stay private", () => {
  const home = temporaryHome();
  for (const folder of [home.root, home.servers]) chmodSync(folder, 0o755);
  openHome(home.root);
  expect([home.root, home.servers].map((folder) => statSync(folder).mode & 0o777)).toEqual([0o755, 0o700]);
});

test("a home that cannot be made is refused with the remedy", () => {
  const file = join(temporaryHome().root, "file");
  writeFileSync(file, "");
  expect(() => openHome(file)).toThrow(/^Cannot keep Stint's data in .*Set STINT_HOME/);
});

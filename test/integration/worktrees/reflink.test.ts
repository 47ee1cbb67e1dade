import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { createWorktree } from "../../../infra/worktrees/create.ts";
import {
  newFolder,
  repository,
  requestFor,
  useTemporaryFolders,
  worktreeOf,
  write,
} from "../../support/repositories.ts";

useTemporaryFolders();

const MIB = 2 ** 20;
const sourceOf = (path: string) => new URL(`../../../${path}`, import.meta.url).href;

test("backend: reflink does not fall back", async ({ skip }) => {
  const source = repository({ "a.txt": "a\n" });
  skip((await worktreeOf([source])).backend === "reflink", "the temporary folder has reflinks");
  await expect(createWorktree(requestFor([source], { backend: "reflink" }))).rejects.toMatchObject({
    code: "reflink_unsupported",
  });
});

test("on XFS the probe chooses reflink, and a copy shares its blocks until it is changed", async ({ skip }) => {
  const [folder, elsewhere] = [newFolder(), repository({ "a.txt": "a\n" })];
  const [image, mount] = [join(folder, "image"), newFolder()];
  write(folder, { image: "" });
  fs.truncateSync(image, 320 * MIB);
  // The mount lives in a namespace of its own, so it ends with the process whatever happens.
  const onImage = (...command: string[]) => [
    "--mount",
    "sh",
    "-c",
    'mount -o loop "$0" "$1" && shift && exec "$@"',
    image,
    mount,
    ...command,
  ];
  const canMount =
    spawnSync("mkfs.xfs", ["-q", image]).status === 0 && spawnSync("unshare", onImage("true")).status === 0;
  skip(!canMount, "cannot make and mount an XFS image here");

  const source = repository({ "a.txt": "a\n", ".gitignore": "model.bin\n" });
  write(source, { "model.bin": Buffer.alloc(32 * MIB, 1) });
  const script = `
    import * as fs from "node:fs";
    import { createWorktree } from "${sourceOf("infra/worktrees/create.ts")}";
    import { diffWorktree } from "${sourceOf("infra/worktrees/diff.ts")}";
    const [mount, original, elsewhere] = process.argv.slice(1);
    const create = (name, source, backend) => createWorktree({
      dir: mount + "/home/" + name, stintHome: mount + "/home", backend, include: ["model.bin"],
      repositories: [{ source, at: "workingTree" }],
    });
    const free = () => fs.statfsSync(mount).bfree * fs.statfsSync(mount).bsize;
    fs.mkdirSync(mount + "/home");
    fs.cpSync(original, mount + "/app", { recursive: true });
    const before = free();
    const { backend, root } = await create("probed", mount + "/app");
    const usedBytes = before - free();
    fs.appendFileSync(root + "/a.txt", "agent");
    console.log(JSON.stringify({
      backend, usedBytes,
      modelBytes: fs.statSync(root + "/model.bin").size,
      source: fs.readFileSync(mount + "/app/a.txt", "utf8"),
      changed: (await diffWorktree(mount + "/home/probed")).files,
      across: (await create("across", elsewhere)).backend,
      forcedAcross: await create("forced", elsewhere, "reflink").catch((error) => error.code),
    }));`;
  const node = [process.execPath, "--input-type=module", "--eval", script, mount, source, elsewhere];
  const result = JSON.parse((await execa("unshare", onImage(...node))).stdout);

  expect(result).toMatchObject({
    backend: "reflink",
    modelBytes: 32 * MIB,
    source: "a\n",
    changed: [{ path: "a.txt", status: "modified" }],
    across: "clone",
    forcedAcross: "reflink_unsupported",
  });
  expect(result.usedBytes).toBeLessThan(4 * MIB);
});

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, vi } from "vitest";
import { createWorktree, type WorktreeRequest } from "../../infra/worktrees/create.ts";

export type Files = Record<string, string | Buffer>;

let base = "";

/** Gives the tests of one file a temporary folder, and git a home with no settings. Call it once, at the top. */
export function useTemporaryFolders() {
  beforeAll(() => {
    base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "stint-test-")));
    vi.stubEnv("HOME", newFolder());
    vi.stubEnv("XDG_CONFIG_HOME", undefined);
    vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
  });
  afterAll(() => {
    vi.unstubAllEnvs();
    fs.rmSync(base, { recursive: true, force: true });
  });
}

export const newFolder = () => fs.mkdtempSync(join(base, "f"));

export function git(cwd: string, ...args: string[]) {
  const settings = ["user.name=User", "user.email=user@example.com", "protocol.file.allow=always", "gc.auto=0"];
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, GIT_CONFIG_NOSYSTEM: "1" };
  const all = [...settings.flatMap((setting) => ["-c", setting]), ...args];
  return execFileSync("git", all, { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
}

export function write(folder: string, files: Files, mode?: number) {
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), content, { mode });
  }
}

export const read = (...path: string[]) => fs.readFileSync(join(...path), "utf8");
export const exists = (...path: string[]) => fs.existsSync(join(...path));
export const remove = (...path: string[]) => fs.rmSync(join(...path), { recursive: true });

export function commit(folder: string, files: Files = {}, message = "Change") {
  write(folder, files);
  git(folder, "add", "--all");
  git(folder, "commit", "--quiet", "--allow-empty", "-m", message);
  return git(folder, "rev-parse", "HEAD");
}

/** A checkout with one commit of these files, or with no commit when there are none. */
export function repository(files?: Files, folder = join(newFolder(), "app")) {
  fs.mkdirSync(folder, { recursive: true });
  git(folder, "init", "--quiet", "--initial-branch=main");
  if (files) commit(folder, files, "Start");
  return folder;
}

/** Everything in a folder, `.git` included: content, mode, time of the last write and number of links. */
export function fingerprint(folder: string) {
  const entries = fs.readdirSync(folder, { recursive: true, withFileTypes: true });
  return Object.fromEntries(
    entries.map((entry) => {
      const path = join(entry.parentPath, entry.name);
      const { mode, mtimeMs, nlink } = fs.lstatSync(path);
      const content = entry.isFile() ? createHash("sha1").update(fs.readFileSync(path)).digest("hex") : "";
      return [path, entry.isDirectory() ? `${mode}` : `${mode} ${mtimeMs} ${nlink} ${content}`];
    }),
  );
}

export function requestFor(sources: string[], rest: Partial<WorktreeRequest> = {}): WorktreeRequest {
  const stintHome = newFolder();
  const repositories = sources.map((source) => ({ source, at: "workingTree" as const }));
  return { dir: join(stintHome, "spaces", "one"), stintHome, repositories, ...rest };
}

export async function worktreeOf(sources: string[], rest: Partial<WorktreeRequest> = {}) {
  const request = requestFor(sources, rest);
  return { dir: request.dir, ...(await createWorktree(request)) };
}

export const status = (folder: string) => git(folder, "status", "--porcelain", "--untracked-files=all");

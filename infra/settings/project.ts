import { hash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

export const SETTINGS_FILE = "stint.yaml";

/** Where a command was called, as far as Stint cares. */
export interface Project {
  folder: string;
  repositoryRoot: string | undefined;
  settingsPath: string | undefined;
}

/** Looks for stint.yaml from the folder up to its repository's root. Outside a repository, only in the folder itself. */
export function findProject(cwd: string): Project {
  const folder = realpathSync(cwd);
  const upwards = [folder];
  for (let at = folder; dirname(at) !== at; at = dirname(at)) upwards.push(dirname(at));
  const rootIndex = upwards.findIndex((at) => existsSync(join(at, ".git")));
  const settingsPath = upwards
    .slice(0, Math.max(rootIndex, 0) + 1)
    .flatMap((at) => [join(at, SETTINGS_FILE), join(at, "stint.yml")])
    .find((path) => existsSync(path));
  return { folder, repositoryRoot: upwards[rootIndex], settingsPath };
}

/** The name of a workspace that gives itself none. The hash keeps two folders of the same name apart. */
export function derivedWorkspaceName({ folder, repositoryRoot, settingsPath }: Project): string {
  const root = settingsPath ? dirname(settingsPath) : (repositoryRoot ?? folder);
  const readable = basename(root)
    .replace(/[^\w-]+/g, "-")
    .replace(/^[_-]+/, "")
    .slice(0, 40);
  return `${readable || "workspace"}-${hash("sha256", root).slice(0, 6)}`;
}

import { randomUUID } from "node:crypto";
import { mkdir, realpath, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { GitIdentity } from "../../schemas/worktree.ts";
import { coAuthorTrailer } from "./identity.ts";
import { settingsEnv } from "./settings.ts";

/** Those of the receiving side are not needed: git drops the setting when it enters another repository. */
const HOOKS = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
  post-commit pre-rebase post-checkout post-merge pre-push pre-auto-gc post-rewrite reference-transaction
  post-index-change sendemail-validate`.split(/\s+/);

/** prepare-commit-msg is the one hook that --no-verify does not skip. */
const SCRIPT = `#!/bin/sh
hook=\${0##*/}
own=$(GIT_CONFIG_COUNT=$STINT_GIT_CONFIG_COUNT git rev-parse --git-path "hooks/$hook")
if [ -x "$own" ] && ! [ "$own" -ef "$0" ]; then "$own" "$@" || exit; fi
[ "$hook" = prepare-commit-msg ] || exit 0

# A repository that a test suite makes elsewhere holds none of the agent's work.
top=$(pwd -P)/
case $top in "$STINT_GIT_ROOT"*) ;; *) case $STINT_GIT_ROOT in "$top"*) ;; *) exit 0 ;; esac ;; esac
# A replayed commit keeps its message, and an empty message must still abort the commit.
git rev-parse --quiet --verify CHERRY_PICK_HEAD >/dev/null && exit 0
[ -n "$2" ] && grep -q '[^[:space:]]' "$1" || exit 0
[ -z "$(tail -c 1 "$1")" ] || echo >>"$1"
exec git interpret-trailers --in-place --no-divider --if-exists addIfDifferent --trailer "$STINT_GIT_TRAILER" "$1"
`;

/** Writes the hooks that `coAuthorEnv` needs. One folder serves every run, and commands must be able to read it. */
export async function installCoAuthorHooks(hooksDir: string): Promise<void> {
  await mkdir(hooksDir, { recursive: true });
  for (const hook of HOOKS) {
    // Renamed into place, because another run's git may be executing the old one.
    const draft = join(hooksDir, randomUUID());
    await writeFile(draft, SCRIPT, { mode: 0o755 });
    await rename(draft, join(hooksDir, hook));
  }
}

/**
 * Variables to add to `env`, so that commits in `root` name `person` as co-author. They point git at hooks that
 * first run the repository's own, so nothing in the repository is changed or switched off.
 */
export async function coAuthorEnv(
  { person, root, hooksDir }: { person: GitIdentity; root: string; hooksDir: string },
  env: Readonly<Record<string, string | undefined>> = {},
): Promise<Record<string, string>> {
  return {
    ...settingsEnv([["core.hooksPath", hooksDir]], env),
    STINT_GIT_CONFIG_COUNT: env.GIT_CONFIG_COUNT ?? "0",
    STINT_GIT_ROOT: join(await realpath(root), "/"),
    STINT_GIT_TRAILER: coAuthorTrailer(person),
  };
}

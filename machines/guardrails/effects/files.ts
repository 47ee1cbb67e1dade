import { findStarts } from "../shell/wrappers.ts";
import { type Arguments, readArguments } from "../words.ts";
import type { Effects } from "./effects.ts";

type Reader = [valued: string, effects: (call: Arguments, args: readonly string[]) => Effects];

const writesAll = ({ operands }: Arguments): Effects => ({ writes: operands });
const deletesAll = ({ operands }: Arguments): Effects => ({ deletes: operands });
const afterTheFirst = ({ operands }: Arguments): Effects => ({
  writes: operands.length > 1 ? operands.slice(1) : operands,
});
const writesTo =
  (options: string) =>
  (call: Arguments): Effects => ({ writes: call.values(options).filter((path) => path !== "-") });

function writesTarget({ operands, values }: Arguments): Effects {
  const named = values("-t --target-directory");
  return { writes: named.length > 0 ? named : operands.length > 1 ? operands.slice(-1) : ["."] };
}

/** With -i, sed and perl write to their operands, of which the first is the script unless an option gives that. */
const editsInPlace =
  (scriptOptions: string) =>
  (call: Arguments): Effects => {
    const files = call.operands.filter(Boolean).slice(call.has(scriptOptions) ? 0 : 1);
    return { writes: call.has("-i --in-place") ? files : [] };
  };

function tar(_: Arguments, [first = "", ...rest]: readonly string[]): Effects {
  const { has, values } = readArguments([first.replace(/^(?!-)/, "-"), ...rest], "-f -C --file --directory");
  if (has("-x --extract")) return { writes: has("-O --to-stdout") ? [] : [values("-C --directory").at(-1) ?? "."] };
  return { writes: has("-c -r -u --create") ? values("-f --file").filter((file) => file !== "-") : [] };
}

function rsync({ operands }: Arguments, args: readonly string[]): Effects {
  const isRemote = (path: string): boolean => /^[^/]*:/.test(path);
  const target = operands
    .slice(1)
    .slice(-1)
    .filter((path) => !isRemote(path));
  const deletes = args.some((word) => word.startsWith("--del")) ? target : [];
  return { classes: operands.some(isRemote) ? ["networkEgress"] : [], writes: target, deletes };
}

const TARGET = "-t -S --target-directory --suffix";
const DOWNLOADS = "-o -O -P --output --output-dir --output-document --directory-prefix";

/** The common programs that change files which their words name. The sandbox stops the others. */
const READERS = new Map<string, Reader>([
  ["rm", ["", deletesAll]],
  ["rmdir", ["", deletesAll]],
  ["unlink", ["", deletesAll]],
  ["rimraf", ["", deletesAll]],
  ["shred", ["-n -s", deletesAll]],
  ["tee", ["", writesAll]],
  ["touch", ["-d -r -t --date --reference", writesAll]],
  ["mkdir", ["-m --mode", writesAll]],
  ["mkfifo", ["-m", writesAll]],
  ["truncate", ["-s -r --size --reference", writesAll]],
  ["chmod", ["", afterTheFirst]],
  ["chown", ["", afterTheFirst]],
  ["chgrp", ["", afterTheFirst]],
  ["cp", [TARGET, writesTarget]],
  ["ln", [TARGET, writesTarget]],
  ["install", [`${TARGET} -m -o -g`, (call) => (call.has("-d") ? writesAll(call) : writesTarget(call))]],
  ["mv", [TARGET, (call) => ({ writes: [...call.operands, ...call.values("-t --target-directory")] })]],
  ["rsync", ["-e --exclude --include --filter", rsync]],
  ["sed", ["-e -f -l -i? --expression --file", editsInPlace("-e -f --expression --file")]],
  ["perl", ["-e -E -i? -I? -M? -m?", editsInPlace("-e -E")]],
  ["sort", ["-o -k -t -S -T --output", writesTo("-o --output")]],
  ["unzip", ["-d", writesTo("-d")]],
  ["curl", ["-o -H -d -X -u -A -F -w -b -e -m -T --output --output-dir", writesTo(DOWNLOADS)]],
  ["wget", [DOWNLOADS, writesTo(DOWNLOADS)]],
  ["tar", ["", tar]],
  [
    "dd",
    [
      "",
      ({ operands }) => ({ writes: operands.filter((word) => word.startsWith("of=")).map((word) => word.slice(3)) }),
    ],
  ],
  ["find", ["", (_, args) => ({ deletes: args.includes("-delete") ? findStarts(args) : [] })]],
]);

export function fileEffects(program: string, args: readonly string[]): Effects {
  const [valued, effects] = READERS.get(program) ?? [];
  return effects?.(readArguments(args, valued), args) ?? {};
}

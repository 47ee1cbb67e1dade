import { createRequire } from "node:module";
import { execa, type Options } from "execa";

/** The quoted path of a built module, for the `import` of a program that `runProgram` runs. */
export const built = (name: string) => JSON.stringify(createRequire(import.meta.url).resolve(`#dist/${name}.js`));

/** Runs an ES module in a process of its own, with `argument` as `process.argv[1]`. */
export function runProgram<const Given extends Options>(source: string, argument: string, options: Given) {
  return execa(process.execPath, ["--input-type=module", "--eval", source, argument], options);
}

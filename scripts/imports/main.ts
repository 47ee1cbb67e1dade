// Checks that imports point one way and that the pure layers stay pure, in the tree under the current folder.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { LAYERS, violationsIn } from "./rules.ts";

const violations = Object.keys(LAYERS)
  .filter((layer) => existsSync(layer))
  .flatMap((layer) => readdirSync(layer, { recursive: true, encoding: "utf8" }).map((name) => `${layer}/${name}`))
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) => violationsIn(file, readFileSync(file, "utf8")));

for (const violation of violations) console.error(violation);
if (violations.length > 0) process.exitCode = 1;

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { findNatsServer } from "../../infra/local/nats-binary.ts";
import { silentLog } from "../../infra/log.ts";
import { install, pathOf } from "./programs.ts";

if (process.platform !== "linux") throw new Error("These tests need Linux, to cut the programs off the network.");
await Promise.all([install("claude"), install("opencode")]);

const home = mkdtempSync(join(tmpdir(), "stint-adapters-"));
const env = {
  PATH: process.env.PATH,
  CI: process.env.CI,
  NO_COLOR: process.env.NO_COLOR,
  HOME: home,
  STINT_NATS_SERVER: await findNatsServer(silentLog),
  STINT_TEST_CLAUDE: pathOf("claude"),
  STINT_TEST_OPENCODE: pathOf("opencode"),
};
const onlyLoopback = ["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", "--"];
const vitest = [
  "node_modules/.bin/vitest",
  "run",
  "--config",
  "test/adapters/vitest.config.ts",
  ...process.argv.slice(2),
];
const result = await execa("bwrap", [...onlyLoopback, ...vitest], {
  env,
  extendEnv: false,
  stdio: "inherit",
  reject: false,
});
rmSync(home, { recursive: true, force: true });
if (result.code === "ENOENT") throw new Error("These tests need bubblewrap, to cut the programs off the network.");
process.exitCode = result.exitCode ?? 1;

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useCli } from "../support/cli.ts";
import { useStint } from "../support/stint.ts";

const stint = useStint({ postgres: true });
const cli = useCli();

const LIST_MODULES = `
  import { registerHooks } from "node:module";
  registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) });
  process.on("exit", () => console.error(process.moduleLoadList.join("\\n")));
`;

test("a command that only asks the server loads neither the schemas nor fetch", async () => {
  const hook = join(cli.newFolder(), "hook.mjs");
  writeFileSync(hook, LIST_MODULES);
  const { url: STINT_URL, token: STINT_TOKEN } = stint.client.endpoint;

  const { exitCode, stderr } = await cli.stint(["ls"], {
    env: { STINT_URL, STINT_TOKEN, NODE_OPTIONS: `--import=${hook}` },
  });

  expect(exitCode).toBe(0);
  expect(stderr).toContain("/commander/");
  expect(stderr.split("\n").filter((line) => /\/zod\/|undici/.test(line))).toEqual([]);
});

import { mkdirSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { execa, type Options } from "execa";
import { afterAll, beforeAll } from "vitest";
import { openHome } from "../../infra/home.ts";
import { findNatsServer } from "../../infra/local/nats-binary.ts";
import { silentLog } from "../../infra/log.ts";
import { newId } from "../../infra/new-id.ts";
import { seedPglite } from "./servers/postgres.ts";
import { removeFolder, temporaryFolder } from "./servers/test-server.ts";

export const cliPath = createRequire(import.meta.url).resolve("#dist/services/edges/cli/main.js");

type CliOptions = Pick<Options, "cwd" | "input" | "env">;

/** The built CLI with a home of its own and a clean environment, for all the tests of a file. */
export function useCli({ seeded = false } = {}) {
  const cli = new TestCli();
  beforeAll(async () => {
    await cli.open();
    if (seeded) await cli.seed();
  });
  afterAll(() => cli.close());
  return cli;
}

export class TestCli {
  env!: Record<string, string | undefined>;
  /** Where commands are called, unless they say otherwise. */
  cwd!: string;
  #folder!: string;

  async open(env: Record<string, string | undefined> = {}) {
    this.#folder = realpathSync(temporaryFolder("cli"));
    this.cwd = this.newFolder();
    this.env = {
      PATH: process.env.PATH,
      HOME: this.newFolder(),
      STINT_HOME: this.newFolder(),
      STINT_NATS_SERVER: await findNatsServer(silentLog),
      ...env,
    };
    return this;
  }

  /** Spares the embedded database its slow first start. */
  async seed() {
    await seedPglite(openHome(this.env.STINT_HOME).servers);
  }

  async close() {
    await this.stint(["down"]);
    removeFolder(this.#folder);
  }

  newFolder() {
    const folder = join(this.#folder, newId("folder"));
    mkdirSync(folder);
    return folder;
  }

  /** Never rejects: look at `exitCode`. */
  stint(args: string[], { env, cwd = this.cwd, input = "" }: CliOptions = {}) {
    const options = { cwd, input, env: { ...this.env, ...env }, extendEnv: false, reject: false } as const;
    return execa(process.execPath, [cliPath, ...args], options);
  }

  async json(args: string[], options?: CliOptions) {
    const { stdout, stderr } = await this.stint([...args, "--json"], options);
    if (!stdout) throw new Error(`stint ${args.join(" ")} printed nothing. ${stderr}`);
    return JSON.parse(stdout);
  }
}

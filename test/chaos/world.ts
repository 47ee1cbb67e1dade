import { appendFileSync, mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { pause } from "../../infra/async/pause.ts";
import { startNats, startNatsCluster, startPostgresCluster, type TestServer } from "../support/servers.ts";
import type { NatsCluster } from "../support/servers/nats-cluster.ts";
import { removeFolder, temporaryFolder } from "../support/servers/test-server.ts";
import { type Environment, ServeProcess, serviceNames } from "./serve-process.ts";

const WORKERS = 3;
const COPIES = 2;
const REACTING = "reacting services";

export interface Layout {
  isCluster: boolean;
  /** Puts the reacting services together in each of their processes, which spares a small machine twenty starts. */
  isCompact: boolean;
}

/** One copy of one service. Like a service manager, it starts the process again whenever that has ended. */
export class Copy {
  readonly service: string;
  process!: ServeProcess;
  /** The last words of each process that ended by itself. */
  readonly crashes: string[] = [];
  readonly #supervising: Promise<void>;
  #isWanted = true;

  constructor(service: string, env: Environment, logPath: string) {
    this.service = service;
    this.#supervising = this.#supervise(env, logPath);
  }

  async #supervise(env: Environment, logPath: string) {
    while (this.#isWanted) {
      const record = (line: string) => appendFileSync(logPath, `${this.service} ${line}\n`);
      this.process = new ServeProcess(
        this.service === REACTING ? ["--except", "worker,api"] : ["--only", this.service],
        env,
        record,
      );
      const ending = await this.process.ended;
      const lastWords = this.process.output.slice(-20).join("\n");
      // Stint does not wait for a server that it has never reached: the address may be wrong.
      const foundNoNats = !(await this.process.ready) && lastWords.includes("Cannot reach NATS");
      if (ending !== "SIGKILL" && !foundNoNats) this.crashes.push(`${this.service} ended with ${ending}: ${lastWords}`);
      if (this.#isWanted) await pause(300);
    }
  }

  async untilReady() {
    while (!(await Promise.race([this.process.ended.then(() => false), this.process.ready]))) await pause(100);
  }

  async stop() {
    this.#isWanted = false;
    await this.process.kill();
    await this.#supervising;
  }
}

/** NATS, Postgres and every service of Stint, in several copies. */
export class World {
  readonly folder = realpathSync(temporaryFolder("chaos"));
  readonly logPath = join(this.folder, "chaos.log");
  nats!: TestServer | NatsCluster;
  postgres!: TestServer;
  env!: Environment;
  copies: Copy[] = [];

  async start({ isCluster, isCompact }: Layout) {
    this.nats = await (isCluster ? startNatsCluster() : startNats());
    this.postgres = await startPostgresCluster();
    this.env = {
      PATH: process.env.PATH,
      HOME: this.newFolder("user"),
      TMPDIR: this.newFolder("tmp"),
      STINT_HOME: this.newFolder("home"),
      STINT_NATS_URL: this.nats.url,
      STINT_DATABASE_URL: this.postgres.url,
    };
    const names = isCompact ? ["worker", "api", REACTING] : await serviceNames(this.env);
    // It does not start without a collector.
    const services = names.filter((name) => name !== "tracer");
    this.copies = services.flatMap((service) =>
      Array.from({ length: service === "worker" ? WORKERS : COPIES }, () => new Copy(service, this.env, this.logPath)),
    );
    await Promise.all(
      this.copies.map(async ({ process }) => {
        if (!(await process.ready)) throw new Error(`A service did not start: ${process.output.join("\n")}`);
      }),
    );
  }

  newFolder(name: string) {
    mkdirSync(join(this.folder, name));
    return join(this.folder, name);
  }

  note(text: string) {
    appendFileSync(this.logPath, `chaos ${JSON.stringify({ time: Date.now(), msg: text })}\n`);
  }

  async stop({ keepFolder }: { keepFolder: boolean }) {
    await Promise.all(this.copies.map((copy) => copy.stop()));
    await Promise.all([this.nats?.stop(), this.postgres?.stop()]);
    if (!keepFolder) removeFolder(this.folder);
  }
}

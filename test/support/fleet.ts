import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { becomesTrueWithin } from "../../infra/async/pause.ts";
import { type Environment, ServeProcess } from "../chaos/serve-process.ts";
import { TestCli } from "./cli.ts";
import { startScriptedModel } from "./scripted-model.ts";
import { processes } from "./servers/local-home.ts";

const PATIENCE_MS = 40_000;

/** Servers in processes of their own, on one home, to be killed while a run is in the middle of a command. */
export class Fleet {
  readonly cli = new TestCli();
  readonly #cleanUps: (() => unknown)[] = [() => this.cli.close()];

  /** By default the database is down, which spares the fleet its start. */
  async open(env: Environment = { STINT_DATABASE_URL: "postgresql:///none?host=/nonexistent" }) {
    await this.cli.open(env);
    return this;
  }

  async close() {
    for (const cleanUp of this.#cleanUps) await cleanUp();
  }

  async serve(...args: string[]) {
    const server = new ServeProcess(args, this.cli.env);
    this.#cleanUps.unshift(() => server.kill());
    if (!(await server.ready)) throw new Error(server.output.join("\n"));
    return server;
  }

  /** Starts a run whose command has a child, and one that left its session. Resolves once all three are at work. */
  async startBusyRun(sandbox: "auto" | "off") {
    const folder = this.cli.newFolder();
    // Every one of them has the folder in its command line, where the test can see it without Stint's help.
    const waits = `sh -c 'trap "" TERM; echo >> starts; until [ -e go ]; do sleep 0.05; done' ${folder}`;
    const command = `(set -m; ${waits} &); ${waits} & ${waits}`;
    const living = () => processes().filter((each) => each.command.endsWith(folder));
    const seen = { askedAgainAt: 0, survivors: [] as string[] };
    const model = await startScriptedModel(({ replies }) => {
      if (replies === 0) return { calls: [{ name: "bash", input: { command } }] };
      seen.askedAgainAt = performance.now();
      seen.survivors = living().map((each) => each.command);
      return "Done.";
    });
    const release = () => writeFileSync(join(folder, "go"), "");
    this.#cleanUps.unshift(release, () => model.close());

    writeFileSync(join(folder, "stint.yaml"), `defaults: { sandbox: "${sandbox}" }`);
    await this.cli.stint(["config", "apply"], { cwd: folder });
    const { runId } = await this.cli.json(["run", "--in-place", "--detach", "Go."], { cwd: folder, env: model.env });
    const starts = () => (existsSync(join(folder, "starts")) ? readFileSync(join(folder, "starts")).length : 0);
    if (!(await becomesTrueWithin(PATIENCE_MS, () => starts() === 3))) throw new Error("The command did not start.");
    return { runId: runId as string, model, seen, living, starts, release };
  }

  async events(runId: string, type: string) {
    const { stdout } = await this.cli.stint(["events", runId, "--json"]);
    return stdout
      .split("\n")
      .map((line) => JSON.parse(line))
      .flatMap((event) => (event.type === type ? [event.data] : []));
  }
}

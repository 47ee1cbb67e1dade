import { once } from "node:events";
import { accessSync, constants, createWriteStream, existsSync, realpathSync, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { finishesWithin } from "../../../infra/async/pause.ts";
import { isWithin } from "../../../infra/files/paths.ts";
import { splitModelName } from "../../../infra/models/endpoint.ts";
import type { Environment } from "../../../infra/processes/environment.ts";
import type { ProcessScope } from "../../../infra/processes/scope.ts";
import type { Sandbox } from "../../../infra/sandbox/probe.ts";
import { commandOf } from "../../../machines/adapters/support.ts";
import { lastChars } from "../../../machines/text/cut.ts";
import { PROVIDER_VARIABLES } from "../../../schemas/provider-variables.ts";
import type { RunFailure } from "../../../schemas/run.ts";
import { privateFoldersOf } from "../../common/folders.ts";
import type { Hold } from "../hold.ts";
import { RunError } from "../run-error.ts";
import { Redactor } from "../tools/output/redact.ts";
import { createScratchDir } from "../tools/output/scratch.ts";
import { withGatewayInside } from "./bridges.ts";
import type { Assignment, Driver } from "./driver.ts";
import { exitedEarly, programMissing } from "./failures.ts";

const MAX_LOG_BYTES = 16 * 1024 * 1024;
const LAST_WORDS_CHARS = 300;
/** What a program leaves behind may hold its pipes open. */
const OUTPUT_GRACE_MS = 500;

export interface Program extends Awaited<ReturnType<ProcessScope["startProgram"]>> {
  logPath: string;
  /** Resolves once it has exited and its output is read, with what to say if it owed a result. */
  gone: Promise<RunFailure>;
}

/** Starts the agent's command in the run's folder and sandbox, with a home that holds nobody's login. */
export async function startProgram(hold: Hold, driver: Driver, assignment: Assignment): Promise<Program> {
  const { request, setup, gateway } = assignment;
  const { platform } = hold.bench;
  const confinement = await hold.confinement();
  const [name = "", ...words] = commandOf(request.settings);
  const file = findProgram(name, confinement.env.PATH ?? platform.env.PATH ?? "", setup.workdir);
  if (!file) throw new RunError(programMissing(request));
  // The agent could point anything in its own folders elsewhere.
  const isTrusted = (path: string): boolean => ![setup.root, platform.home.root].some((own) => isWithin(path, own));
  const socket = request.settings.network === "off" ? await socketFor(assignment, confinement.sandbox) : undefined;
  const programs = [file, process.execPath, ...words].filter(isTrusted).flatMap(filesOfProgram);
  confinement.reveal(socket ? [...programs, socket] : programs);

  const { both, home } = privateFoldersOf(platform.home, request.spaceId);
  const logPath = join(both, "logs", `${request.runId}.log`);
  await createScratchDir(setup.scratchDir);
  for (const folder of [home, dirname(logPath)]) await mkdir(folder, { recursive: true, mode: 0o700 });
  const launch = driver.launch(assignment);
  const env = { ...launch.env, ...accessEnvironment(assignment, platform.env), ...confinement.env, HOME: home };
  const command = { file, args: [...words, ...launch.args], cwd: setup.workdir, env };
  const started = await hold.processes.startProgram(socket ? withGatewayInside(command, gateway.url, socket) : command);

  const lastWords = keepLog(started.stderr, logPath, [...confinement.secrets, gateway.token]);
  const drained = Promise.allSettled([started.stdout, started.stderr].map((pipe) => once(pipe, "close")));
  const gone = started.exited.then(async (exitCode) => {
    await finishesWithin(OUTPUT_GRACE_MS, drained);
    return exitedEarly(request, exitCode, lastWords(), logPath);
  });
  return { ...started, logPath, gone };
}

/** Seatbelt has no loopback of its own to put the gateway on. */
function socketFor({ request, gateway }: Assignment, sandbox: Sandbox): Promise<string> {
  if (sandbox.kind === "bubblewrap") return gateway.openSocket();
  const message = `With network: off, ${request.adapter} needs bubblewrap to reach its model. Turn the network on, or use the harness.`;
  throw new RunError({ family: "sandboxInfrastructure", code: "sandbox_needed", message });
}

/** The proxy stands in for the provider, and the run's token for the key. */
function accessEnvironment({ request, gateway }: Assignment, host: NodeJS.ProcessEnv): Environment {
  const { provider, id } = splitModelName(request.settings.model);
  const variables = PROVIDER_VARIABLES[provider];
  const direct = ["127.0.0.1", host.no_proxy ?? host.NO_PROXY].filter(Boolean).join();
  return {
    [variables.baseUrl]: provider === "anthropic" ? gateway.url : `${gateway.url}/v1`,
    [variables.apiKey]: gateway.token,
    STINT_RUN_TOKEN: gateway.token,
    STINT_MODEL: id,
    NO_PROXY: direct,
    no_proxy: direct,
  };
}

/** A relative entry of PATH would run whatever the repository holds under that name. */
function findProgram(name: string, searchPath: string, workdir: string): string | undefined {
  const folders = name.includes("/") ? [workdir] : searchPath.split(delimiter).filter((each) => isAbsolute(each));
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A program from npm needs the packages beside it. */
function filesOfProgram(path: string): string[] {
  if (!isAbsolute(path) || !existsSync(path) || !statSync(path).isFile()) return [];
  return [path, realpathSync(path).replace(/(\/node_modules)\/.*/, "$1")];
}

/** Returns the function that gives the last line. */
function keepLog(stderr: Readable, path: string, secrets: string[]): () => string {
  const log = createWriteStream(path, { flags: "a", mode: 0o600 }).on("error", () => {});
  const redactor = new Redactor(secrets);
  let bytes = 0;
  let end = "";
  const keep = (chunk: Buffer): void => {
    end = lastChars(end + chunk.toString(), LAST_WORDS_CHARS);
    bytes += chunk.length;
    if (bytes <= MAX_LOG_BYTES) log.write(chunk);
  };
  stderr.on("data", (chunk: Buffer) => keep(redactor.push(chunk)));
  stderr.once("close", () => {
    keep(redactor.end());
    log.end();
  });
  return () => end.trim().split("\n").at(-1) ?? "";
}

import type { Command } from "commander";
import { becomesTrueWithin } from "../../../../infra/async/pause.ts";
import { openHome } from "../../../../infra/home.ts";
import { isAlive, ownerToken, registeredApis } from "../../../../infra/local/api-registry.ts";
import { shellWord } from "../../../../machines/text/shell-word.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { StintClient } from "../../client/client.ts";
import { refuseAgents } from "../caller.ts";
import { connect, runningApi } from "../connect.ts";
import { commaList, numberFrom } from "../options.ts";
import { JSON_OPTION, type JsonOption, print, printJson, say } from "../output.ts";
import type { ServeOptions } from "../serve.ts";

const DOWN_MS = 120_000;
const DAY_SECONDS = 86_400;

export function addServerCommands(program: Command): void {
  program
    .command("serve")
    .description("run Stint's services in the foreground")
    .option("--only <services>", "only these, separated by commas", commaList)
    .option("--except <services>", "all but these", commaList)
    .option("--host <host>", "the address that the API and the monitor listen on", "127.0.0.1")
    .option("--port <n>", "the API's port (default: 7846, or a free one)", numberFrom(0, 65_535))
    .option("--monitor-port <n>", "serve /healthz, /readyz and /metrics on this port", numberFrom(0, 65_535))
    .option("--max-runs <n>", "runs that this worker holds at once (default: 100)", numberFrom(1, 100_000))
    .option(
      "--drain <seconds>",
      "time that steps under way get to finish at shutdown (default: 20)",
      numberFrom(0, DAY_SECONDS),
    )
    .option("--idle-exit <seconds>", "leave after this long with no run, timer or client", numberFrom(1, DAY_SECONDS))
    .action(async (options: ServeOptions) => (await import("../serve.ts")).serve(options));

  program.command("down").description("stop this home's servers; unfinished runs go on at the next start").action(down);

  program
    .command("env")
    .description("print the addresses and credentials for other programs")
    .option(...JSON_OPTION)
    .action(env);
}

async function down(): Promise<void> {
  const home = openHome();
  const api = await runningApi(home);
  if (api) {
    await new StintClient({ url: api.url, token: ownerToken(home) }).call("POST /v1/server/down", {});
    if (
      !(await becomesTrueWithin(
        DOWN_MS,
        () => !isAlive(api.pid) && !registeredApis(home).some(({ pid }) => isAlive(pid)),
      ))
    ) {
      throw new StintError(
        "unavailable",
        "still_running",
        `The server is still running. End process ${api.pid} by hand.`,
      );
    }
  }
  const { stopLocalServers } = await import("../../../../infra/local/servers.ts");
  const hadLocalServers = await stopLocalServers(home);
  say(api || hadLocalServers ? "Stint is down." : "No server was running.");
}

async function env({ json }: JsonOption): Promise<void> {
  refuseAgents("get an API token");
  const client = await connect();
  const outside = await client.call("POST /v1/server/outside-access", {});
  const variables = {
    STINT_URL: client.endpoint.url,
    STINT_TOKEN: client.endpoint.token,
    ...(outside && {
      EVENTS_NATS_URL: outside.url,
      EVENTS_NATS_USER: outside.user,
      EVENTS_NATS_PASSWORD: outside.password,
    }),
  };
  if (!outside) say("This NATS is your own, so give outside consumers an account there yourself; see docs/events.md.");
  if (json) return printJson(variables);
  for (const [name, value] of Object.entries(variables)) print(`export ${name}=${shellWord(value)}`);
}

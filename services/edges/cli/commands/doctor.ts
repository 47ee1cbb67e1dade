import type { Command } from "commander";
import type { Check } from "../../../../schemas/api/server.ts";
import { messageOf } from "../../../../schemas/errors.ts";
import { counted } from "../../format.ts";
import { connect } from "../connect.ts";
import { EXIT_ERROR } from "../exit-codes.ts";
import { JSON_OPTION, type JsonOption, printJson, printTable, say } from "../output.ts";
import { localWorkspace } from "../workspace.ts";

interface DoctorOptions extends JsonOption {
  retryParked?: boolean;
}

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .description("check the settings, the servers and the services; exit code 1 if a check fails")
    .option("--retry-parked", "have the services try their parked events again")
    .option(...JSON_OPTION)
    .action(doctor);
}

async function doctor({ json, retryParked }: DoctorOptions): Promise<void> {
  const attempt = (name: string, checks: Promise<Check[]>): Promise<Check[]> =>
    checks.catch((error: unknown) => [{ name, state: "failed", detail: messageOf(error) }]);
  const checks = [
    ...(await attempt("settings", checkSettings())),
    ...(await attempt("server", checkServer(retryParked))),
  ];

  if (json) printJson({ checks });
  else {
    printTable(
      checks.flatMap(({ name, state, detail }) =>
        detail.split("\n").map((line, index) => (index === 0 ? [state, name, line] : ["", "", line])),
      ),
    );
  }
  if (checks.some(({ state }) => state === "failed")) process.exitCode = EXIT_ERROR;
}

async function checkSettings(): Promise<Check[]> {
  const { name, settingsPath } = await localWorkspace();
  return [{ name: "settings", state: "ok", detail: `Workspace ${name}, ${settingsPath ?? "no stint.yaml"}` }];
}

async function checkServer(retryParked = false): Promise<Check[]> {
  const client = await connect();
  if (retryParked) {
    const { events } = await client.call("POST /v1/server/parked/retry", {});
    say(
      `Asked for ${counted(events, "parked event")} to be tried again. Run stint doctor in a moment to see how it went.`,
    );
  }
  const { checks } = await client.call("GET /v1/server/checks", {});
  return [{ name: "server", state: "ok", detail: client.endpoint.url }, ...checks];
}

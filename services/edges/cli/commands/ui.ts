import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import { openHome } from "../../../../infra/home.ts";
import { caller, refuseAgents } from "../caller.ts";
import { connect } from "../connect.ts";
import { JSON_OPTION, type JsonOption, print, printJson, say } from "../output.ts";
import { localWorkspace, offerSettings } from "../workspace.ts";

export function addUiCommand(program: Command): void {
  program
    .command("ui")
    .description("open the console, signed in for a day")
    .option(...JSON_OPTION)
    .action(ui);
}

async function ui({ json }: JsonOption): Promise<void> {
  refuseAgents("get an API token");
  const [client, local] = await Promise.all([connect(), localWorkspace()]);
  const { token, workspace: only } = await client.call("POST /v1/sign-ins", { body: caller() });
  const isInProject = local.settingsPath !== undefined || local.repositoryRoot !== undefined;
  const workspace = only ?? (isInProject ? (await offerSettings(client)).workspace : undefined);
  // A fragment is sent to no server, and so is in no log.
  const url = new URL(`${workspace ? `/w/${workspace}` : "/"}#token=${token}`, client.endpoint.url).href;
  if (json) return printJson({ url });
  say("Opening the console. If no browser comes up, go to this address, and keep it to yourself:");
  print(url);
  await openPrivately(url);
}

/** Through a file that only this user can read, since everyone can read a browser's command line. */
async function openPrivately(url: string): Promise<void> {
  const page = join(openHome().root, "console.html");
  await writeFile(page, `<!doctype html><meta http-equiv="refresh" content="0;url=${url}">`, { mode: 0o600 });
  const { default: open } = await import("open");
  // The address is printed, so a machine with no browser has lost nothing.
  (await open(page)).on("error", () => {});
}

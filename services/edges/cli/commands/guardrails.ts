import type { Command } from "commander";
import type { Mode } from "../../../../schemas/mode.ts";
import { connect } from "../connect.ts";
import { JSON_OPTION, type JsonOption, print, printJson } from "../output.ts";
import { fromWorkspace, localWorkspace, noteWaiting } from "../workspace.ts";

interface CheckOptions extends JsonOption {
  write?: boolean;
  agent?: string;
  mode?: Mode;
  space?: string;
  inPlace?: boolean;
}

export function addGuardrailCommands(program: Command): void {
  program
    .command("guardrails")
    .description("ask the guardrails")
    .command("check")
    .description("say which rule would decide a command; nothing is run")
    .argument("<command>", "a shell line, in quotes, or the name of an MCP tool")
    .option("--write", "take the argument as the path of a file that the agent would write")
    .option("--agent <name>", "with this agent's rules")
    .option("--mode <mode>", "in this mode")
    .option("--space <id>", "in this space, with its rules")
    .option("--in-place", "in the current folder, and not in a copy")
    .option(...JSON_OPTION)
    .action(check);
}

async function check(text: string, { json, write, space, ...options }: CheckOptions): Promise<void> {
  const local = await localWorkspace();
  const client = await connect();
  const call = write ? { path: text } : { command: text };
  const folder = options.inPlace ? local.folder : (local.repositoryRoot ?? local.folder);
  const body = { ...fromWorkspace(local), ...options, call, folder, spaceId: space };
  const decision = await client.call("POST /v1/guardrails/check", { body });
  await noteWaiting(client, local);
  if (json) return printJson(decision);
  print(`${decision.verdict}: ${decision.reason}\neffects: ${decision.effects.join(", ") || "none"}`);
}

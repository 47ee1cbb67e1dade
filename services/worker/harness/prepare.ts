import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { maxTaskChars } from "../../../machines/context/limits.ts";
import { cutMiddle } from "../../../machines/text/cut.ts";
import type { ToolDefinition } from "../../../schemas/conversation.ts";
import type { RunSetup } from "../../../schemas/run.ts";
import type { Hold } from "../hold.ts";
import { systemPrompt } from "../prompt/system-prompt.ts";
import { RunError } from "../run-error.ts";
import { createScratchDir, newScratchPath } from "../tools/output/scratch.ts";
import { definitionOf, type Tool } from "../tools/tool.ts";

const definitions = new WeakMap<Tool, ToolDefinition>();

/** Records all that the run depends on. A continuation takes over what its parent recorded. */
export async function prepare(hold: Hold): Promise<void> {
  const { setup: inherited, place } = hold.request;
  if (!existsSync(place.path)) {
    const message = `The folder ${place.path} does not exist. Restore it, or start the run from another.`;
    throw new RunError({ family: "sandboxInfrastructure", code: "workdir_missing", message });
  }
  hold.record({ type: "run.started", data: inherited ? { ...inherited, notices: [] } : await setUp(hold) });
}

async function setUp(hold: Hold): Promise<RunSetup> {
  const { request, bench } = hold;
  const { windowTokens, credentialSource, notice } = await hold.model();
  const workdir = request.place.path;
  const scratchDir = join(bench.platform.home.root, "scratch", request.rootRunId);
  const tools = bench.tools.map(cachedDefinitionOf);
  const task = await fittedTask(request.task, maxTaskChars(request.settings, windowTokens), scratchDir);
  const notices = [
    notice,
    task && "The task is too long for the model's window, so it gets the ends and a file with all of it.",
  ];
  return {
    system: systemPrompt({ request, workdir }),
    task,
    tools,
    workdir,
    scratchDir,
    windowTokens,
    credentialSource,
    notices: notices.filter((each) => each !== undefined),
  };
}

function cachedDefinitionOf(tool: Tool): ToolDefinition {
  const definition = definitions.get(tool) ?? definitionOf(tool);
  definitions.set(tool, definition);
  return definition;
}

/** Undefined when the task fits as it is. */
async function fittedTask(task: string, maxChars: number, scratchDir: string): Promise<string | undefined> {
  if (task.length <= maxChars) return undefined;
  await createScratchDir(scratchDir);
  const path = newScratchPath(scratchDir, "task", ".txt");
  await writeFile(path, task, { flag: "wx" });
  return `${cutMiddle(task, maxChars)}\n[full output: ${path}]`;
}

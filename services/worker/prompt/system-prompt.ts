import type { RunRequest } from "../../../schemas/run.ts";

export interface PromptFacts {
  request: RunRequest;
  workdir: string;
}

export function systemPrompt({ request, workdir }: PromptFacts): string {
  const { agent, workspace, settings } = request;
  const layers = {
    identity: `You are ${agent.name}, an agent in the workspace ${workspace}. Your id is ${agent.id}.`,
    workspace: `You work in ${workdir}. Relative paths start there.`,
    instructions: settings.system_prompt,
    contract:
      "You work unattended: nobody answers questions while you run. Use your tools to do the task and to check the " +
      "result. When it is done, or cannot be done, reply without a tool call and say what you did and what is left.",
  };
  return Object.entries(layers)
    .filter(([, text]) => text)
    .map(([label, text]) => `<${label}>\n${text}\n</${label}>`)
    .join("\n\n");
}

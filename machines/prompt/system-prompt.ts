import type { Wake } from "../../schemas/run.ts";
import { isOutside } from "../adapters/support.ts";
import { MODES } from "../modes.ts";
import { cutMiddle } from "../text/cut.ts";
import { uuidOf } from "../workspace/agents.ts";
import { conversationWindow, renderMessage } from "./conversation.ts";
import type { PromptFacts } from "./facts.ts";

type Line = string | false | undefined;

/** In the order of the prompt. What changes least comes first, which is what a provider's cache wants. */
const LAYERS: Record<string, (facts: PromptFacts) => Line[]> = {
  identity,
  resources,
  instructions,
  skills,
  contract,
  wake,
  mode: ({ request }) => [MODES[request.mode].block],
  memory,
  conversation,
};

const CLOSING_LABEL = new RegExp(`</(?=(${Object.keys(LAYERS).join("|")})>)`, "g");

/** The nine labelled layers. A tool is named only in backticks, and only when the run has it. */
export function systemPrompt(facts: PromptFacts): string {
  return Object.entries(LAYERS)
    .map(([label, render]) => {
      // Text from a file or a message must not be able to close its layer.
      const body = render(facts).filter(Boolean).join("\n").replace(CLOSING_LABEL, "<\\/");
      return `<${label}>\n${body || "None."}\n</${label}>`;
    })
    .join("\n\n");
}

function ifTool({ tools }: PromptFacts, tool: string, line: string): Line {
  return tools.some(({ name }) => name === tool) && line;
}

function identity({ request: { agent, workspace } }: PromptFacts): Line[] {
  return [
    `You are ${agent.name}, an agent in the workspace ${workspace}.`,
    `Agent id: ${agent.id}`,
    `Workspace id: ${uuidOf(workspace)}`,
    "Pass ids to tools exactly as they are written.",
  ];
}

function resources(facts: PromptFacts): Line[] {
  const { tools, workdir, repositories, instructions: files, roomChars } = facts;
  const heading = isOutside(facts.request) ? "Beside your own tools, the MCP server stint gives you" : "Your tools";
  return [
    `${heading}: ${tools.map(({ name }) => `\`${name}\``).join(", ") || "none"}.`,
    ifTool(facts, "get_run", "A run is addressed by its id. Read one with `get_run`."),
    ifTool(facts, "get_ticket", "A ticket is addressed by its id. Read one with `get_ticket`."),
    ifTool(facts, "get_messages", "Messages are numbered within this space. Read older ones with `get_messages`."),
    `You work in ${workdir}. Relative paths start there.`,
    ...repositories.map(({ name, path }) => `Repository ${name}: ${path}`),
    ...files.map(({ path, text }) => `\n${path}:\n${cutMiddle(text, Math.floor(roomChars / 3 / files.length))}`),
  ];
}

function instructions({ request: { settings, team } }: PromptFacts): Line[] {
  return [settings.system_prompt, settings.role && `Your role: ${settings.role}.`, team.persona, team.brief];
}

function skills(facts: PromptFacts): Line[] {
  const { skills: all, invokedSkill, roomChars } = facts;
  const list = all.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  return [
    cutMiddle(list, Math.floor(roomChars / 8)),
    all.length > 0 && ifTool(facts, "load_skill", "When a skill fits the task, read it first with `load_skill`."),
    invokedSkill &&
      `\nThe task asks for the skill ${invokedSkill.name}:\n${cutMiddle(invokedSkill.body, Math.floor(roomChars / 2))}`,
  ];
}

function contract({ request }: PromptFacts): Line[] {
  if (request.depth === 0) return [MODES[request.mode].contract];
  return ["You work for another agent, which sees only your last reply. Put all that it needs there."];
}

const WAKE_IDS = {
  messageId: "Message",
  ticketId: "Ticket",
  pipelineRunId: "Pipeline run",
  goalId: "Goal",
  followUpId: "Follow-up",
  childRunId: "Finished run",
} satisfies Record<Exclude<keyof Wake, "reason">, string>;

function wake({ request, members }: PromptFacts): Line[] {
  const { runId, spaceId, wake: cause, askedBy, retry, team, agent, depth } = request;
  const others = team.agents.filter(({ name }) => name !== agent.name);
  return [
    `Wake reason: ${cause.reason}, from ${askedBy}.`,
    `Run: ${runId}`,
    `Space: ${spaceId}`,
    ...Object.entries(WAKE_IDS).map(
      ([key, label]) => cause[key as keyof Wake] && `${label}: ${cause[key as keyof Wake]}`,
    ),
    retry && `This is attempt ${retry.attempt}, after run ${retry.parentRunId}, which got this far:\n${retry.summary}`,
    members.length > 0 && `Present: ${members.map(({ name, kind }) => `${name} (${kind})`).join(", ")}.`,
    others.length > 0 &&
      `Other agents: ${others.map(({ name, role }) => (role ? `${name} (${role})` : name)).join(", ")}.`,
    others.length > 0 &&
      depth === 0 &&
      (cause.goalId
        ? "Work on a goal keeps to its budget, so @name wakes nobody."
        : "Writing @name in your answer wakes that agent, so do it only to hand work over."),
  ];
}

function memory(facts: PromptFacts): Line[] {
  return [
    cutMiddle(facts.memories.map((fact) => `- ${fact}`).join("\n"), Math.floor(facts.roomChars / 8)),
    ifTool(facts, "save_memory", "Keep a fact that later runs will need with `save_memory`."),
    ifTool(facts, "search_memory", "Look for more with `search_memory`."),
  ];
}

function conversation(facts: PromptFacts): Line[] {
  const { olderMessages, roomChars } = facts;
  const window = conversationWindow(facts);
  const omitted = (window[0]?.number ?? 1) - 1;
  return [
    omitted > 0 && `${omitted} older messages are left out.`,
    olderMessages.length > 0 &&
      `Of those, these may matter:\n${cutMiddle(olderMessages.map(renderMessage).join("\n"), Math.floor(roomChars / 8))}\n`,
    ...window.map(renderMessage),
  ];
}

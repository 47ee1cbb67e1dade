import type { ToolDefinition } from "../../schemas/conversation.ts";
import type { Author } from "../../schemas/events/space.ts";
import type { RunRequest } from "../../schemas/run.ts";
import type { RecentMessage } from "../space/state.ts";

export interface Skill {
  name: string;
  description: string;
  path: string;
}

export interface Recalled {
  memories: string[];
  /** Messages from before the verbatim window that bear on the task. */
  olderMessages: RecentMessage[];
}

/** All that a system prompt is made from. */
export interface PromptFacts extends Recalled {
  request: RunRequest;
  workdir: string;
  repositories: { name: string; path: string }[];
  /** The AGENTS.md files, the outermost first. */
  instructions: { path: string; text: string }[];
  tools: readonly Pick<ToolDefinition, "name">[];
  skills: Skill[];
  /** The skill that the task named, with its body. */
  invokedSkill?: { name: string; body: string };
  members: Author[];
  /** The messages before the task, oldest first. */
  conversation: RecentMessage[];
  /** How much the layers that can give way may take together, so that the prompt fits a small model. */
  roomChars: number;
}

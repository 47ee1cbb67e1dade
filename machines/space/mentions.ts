import type { WorkOrder } from "../../schemas/events/space.ts";
import type { Ask } from "../../schemas/events/work.ts";
import { deriveId } from "../derive-id.ts";
import { gitWishFrom } from "../sponsor.ts";

const CODE = /```[^]*?(?:```|$)|`[^`\n]*`/g;
/** Not in an address, a path or a package's name such as @scope/name. */
const MENTION = /(?<![\w@./-])@([A-Za-z0-9][\w-]*)(?![\w/@-]|\.\w)/g;

/** The agents that a text calls on, each once and in order. Code is only quoted, and calls on nobody. */
export function mentionsIn(text: string, agents: readonly string[]): string[] {
  if (!text.includes("@")) return [];
  const written = [...text.replace(CODE, " ").matchAll(MENTION)].map(([, name = ""]) => name);
  const agentFor = (name: string): string | undefined =>
    agents.find((agent) => agent === name) ?? agents.find((agent) => agent.toLowerCase() === name.toLowerCase());
  return [...new Set(written.flatMap((name) => agentFor(name) ?? []))];
}

/** What an agent passes on to another that it calls on: its key, its model if the other has none, and who asked. */
export function askFrom({
  agent,
  automatic,
  terms,
}: Pick<WorkOrder, "agent" | "automatic" | "terms">): Omit<Ask, "runId" | "task" | "wake"> {
  return {
    askedBy: agent.name,
    byAgent: true,
    steers: true,
    automatic,
    credentialRef: terms.credentialRef,
    fallbackModel: terms.settings.model,
    git: gitWishFrom(terms.git),
  };
}

/** Wakes the agents that one of them mentions. It cannot wake itself, nor anyone outside its goal's budget. */
export function asksByMention(
  from: Pick<WorkOrder, "agent" | "automatic" | "terms" | "wake">,
  message: { messageId: string; text: string },
): Ask[] {
  if (from.wake.goalId) return [];
  const { messageId, text: task } = message;
  const others = from.terms.team.agents.map(({ name }) => name).filter((name) => name !== from.agent.name);
  return mentionsIn(task, others).map((agent) => ({
    ...askFrom(from),
    runId: deriveId("run", messageId, agent),
    agent,
    task,
    wake: { reason: "userMessage", messageId },
  }));
}

import type { NewRunEvent, RunData } from "../../schemas/events/run.ts";
import type { Deliverable } from "../../schemas/mode.ts";
import type { RunFailure, RunRequest } from "../../schemas/run.ts";
import { deriveId } from "../derive-id.ts";
import { type ModeProfile, MODES } from "../modes.ts";
import { advise } from "./advice.ts";
import { requestIn, type RunContext } from "./context.ts";

/** A subagent answers its parent, so it owes nothing. */
export function deliverableOf({ mode, depth }: Pick<RunRequest, "mode" | "depth">): ModeProfile["owes"] {
  return depth === 0 ? MODES[mode].owes : undefined;
}

/** A plan or an orchestration that a person is now asked to approve. One that is a step's answer is its pipeline's. */
export function proposalOf({
  settlesWork,
  wake,
  status,
  deliverable,
}: RunData<"AgentRunCompleted">): Deliverable | undefined {
  const isProposed = settlesWork && !wake.pipelineRunId && status !== "cancelled";
  return isProposed && deliverable?.kind !== "review" ? deliverable : undefined;
}

/** Names the copy of the caller's key that a run's proposal keeps after the run's own is forgotten. */
export function proposalKeyOf(runId: string): string {
  return deriveId("key", runId, "proposal");
}

export function stillOwed(run: RunContext): ModeProfile["owes"] {
  return run.deliverable ? undefined : deliverableOf(requestIn(run));
}

export function nudge(run: RunContext): NewRunEvent | undefined {
  const owed = stillOwed(run);
  if (!owed || run.advised.includes("nudge")) return undefined;
  return advise("nudge", `You have not handed in your ${owed.kind}. Call ${owed.tool} now, with what you have.`);
}

export function finaleAdvice(run: RunContext): NewRunEvent {
  const owed = stillOwed(run);
  return advise(
    "finale",
    owed
      ? `You have used all your turns. Only ${owed.tool} is left: call it now, with what you have.`
      : "You have used all your turns, and your tools are now off. Give an interim summary: " +
          "what is done, what is not, and what someone should do next.",
  );
}

/** What is missing from a run that completed, if anything. */
export function shortfall(run: RunContext): RunFailure | undefined {
  const owed = stillOwed(run);
  if (owed) {
    const message = `The ${owed.kind} is missing: the run ended without calling ${owed.tool}.`;
    return { family: "silentRun", code: "deliverable_missing", message };
  }
  if (run.deliverable || run.shellResult || run.answer.trim()) return undefined;
  const message = "The model stopped without an answer. Read its steps with stint logs, or ask again.";
  return { family: "silentRun", code: "no_answer", message };
}

/** Each fault names the item, so that the model can mend it. */
export function faultInGraph(items: readonly { id: string; needs: string[] }[]): string | undefined {
  const ids = items.map(({ id }) => id);
  const repeated = ids.find((id, index) => ids.indexOf(id) !== index);
  if (repeated) return `The id ${repeated} is used twice.`;
  const unknown = items.flatMap(({ needs }) => needs).find((id) => !ids.includes(id));
  if (unknown) return `Something needs ${unknown}, which is not in the list.`;

  let waiting = items;
  while (waiting.length > 0) {
    const open = new Set(waiting.map(({ id }) => id));
    const blocked = waiting.filter(({ needs }) => needs.some((id) => open.has(id)));
    if (blocked.length === waiting.length) return `These wait for each other: ${[...open].join(", ")}.`;
    waiting = blocked;
  }
  return undefined;
}

export function renderDeliverable(deliverable: Deliverable): string {
  const after = (needs: string[]): string => (needs.length > 0 ? ` (after ${needs.join(", ")})` : "");
  switch (deliverable.kind) {
    case "plan":
      return [
        `Plan: ${deliverable.goal}`,
        ...deliverable.steps.map(({ id, task, needs }) => `- ${id}${after(needs)}: ${task}`),
      ].join("\n");
    case "orchestration": {
      const lines = deliverable.tickets.map(
        ({ id, agent, title, needs }) => `- ${id}, for ${agent}${after(needs)}: ${title}`,
      );
      return [`Orchestration: ${deliverable.goal}`, ...lines].join("\n");
    }
    case "review": {
      const lines = deliverable.findings.map(({ severity, path, line, text }) => {
        const where = path ? ` ${path}${line ? `:${line}` : ""}` : "";
        return `- ${severity}${where}: ${text}`;
      });
      return [`Review (${deliverable.verdict}): ${deliverable.summary}`, ...lines].join("\n");
    }
  }
}

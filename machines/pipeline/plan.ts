import type { RunData } from "../../schemas/events/run.ts";
import type { Plan } from "../../schemas/mode.ts";
import type { PipelineRequest } from "../../schemas/pipeline.ts";
import type { Step } from "../../schemas/settings/pipelines.ts";
import { deriveId } from "../derive-id.ts";
import { proposalKeyOf, proposalOf, renderDeliverable } from "../run/contract.ts";

/** The ids of the pipeline run that a run's plan becomes, and of its copy of the caller's key. */
export function planIds(runId: string): { pipelineRunId: string; keyRef: string } {
  const pipelineRunId = deriveId("pipe", runId, "plan");
  return { pipelineRunId, keyRef: proposalKeyOf(runId) };
}

export function proposedPlan(ending: RunData<"AgentRunCompleted">): Plan | undefined {
  const proposal = proposalOf(ending);
  return proposal?.kind === "plan" ? proposal : undefined;
}

/** An approval, and then the plan's steps. The model's words go in as inputs, so that none is read as an expression. */
export function pipelineForPlan(
  plan: Plan,
  planner: string,
): Pick<PipelineRequest, "pipeline" | "definitions" | "inputs"> {
  const ids = plan.steps.map(({ id }) => id.toLowerCase());
  let gate = "approval";
  while (ids.includes(gate)) gate += "_";
  const steps = plan.steps.map(({ id, needs, agent = planner }, index): [string, Step] => {
    const prompt = [
      `\${{ inputs.tasks[${index}] }}`,
      "This is one step of an approved plan. Its goal: ${{ inputs.goal }}",
      ...needs.map((need) => `The step ${need} reported:\n\${{ steps['${need}'].answer }}`),
    ];
    return [id, { agent, needs: [gate, ...needs], prompt: prompt.join("\n\n") }];
  });
  const tasks = plan.steps.map(({ task }) => task);
  return {
    pipeline: "plan",
    definitions: { plan: { steps: { [gate]: { approval: "${{ inputs.text }}" }, ...Object.fromEntries(steps) } } },
    inputs: { goal: plan.goal, tasks, text: renderDeliverable({ ...plan, kind: "plan" }) },
  };
}

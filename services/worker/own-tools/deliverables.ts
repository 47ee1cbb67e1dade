import { deliverableOf, faultInGraph } from "../../../machines/run/contract.ts";
import { type Deliverable, isTooLarge, Orchestration, Plan, Review } from "../../../schemas/mode.ts";
import type { RunRequest } from "../../../schemas/run.ts";
import type { Hold } from "../hold.ts";
import { defineOwnTool, type OwnTool } from "./own-tool.ts";

function owedAs(kind: Deliverable["kind"]): Pick<OwnTool, "group" | "readOnly" | "isOffered"> {
  return { group: "read", readOnly: true, isOffered: (request) => deliverableOf(request)?.kind === kind };
}

export const submitPlan = defineOwnTool({
  ...owedAs("plan"),
  name: "submit_plan",
  description: "Hand in your plan. Once a person approves it, its steps run in the order of their needs.",
  input: Plan,
  run: (plan, { hold }) => submit(hold, { kind: "plan", ...plan }, faultIn(plan.steps, hold.request)),
});

export const postReview = defineOwnTool({
  ...owedAs("review"),
  name: "post_review",
  description: "Hand in your review: the findings and a verdict.",
  input: Review,
  run: (review, { hold }) => submit(hold, { kind: "review", ...review }),
});

export const proposeOrchestration = defineOwnTool({
  ...owedAs("orchestration"),
  name: "propose_orchestration",
  description: "Hand in the tickets that you propose. Once a person approves, they are created and assigned.",
  input: Orchestration,
  run: (proposal, { hold }) =>
    submit(hold, { kind: "orchestration", ...proposal }, faultIn(proposal.tickets, hold.request)),
});

function faultIn(
  items: { id: string; needs: string[]; agent?: string }[],
  { team, agent }: RunRequest,
): string | undefined {
  const known = [...new Set([agent.name, ...team.agents.map(({ name }) => name)])];
  const stranger = items.find((item) => item.agent !== undefined && !known.includes(item.agent))?.agent;
  return stranger ? `There is no agent ${stranger}. The agents are: ${known.join(", ")}.` : faultInGraph(items);
}

function submit(hold: Hold, deliverable: Deliverable, fault?: string): string {
  if (fault) throw new Error(`Not handed in. ${fault}`);
  if (isTooLarge(deliverable)) throw new Error("Not handed in: it is longer than 200 KB. Shorten it.");
  hold.record({ type: "deliverable.submitted", data: { deliverable } });
  return "Handed in. End with a short reply.";
}

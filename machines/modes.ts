import type { Guardrails } from "../schemas/guardrails.ts";
import type { Deliverable, Mode } from "../schemas/mode.ts";

/** `read` changes nothing, `write` changes the root or runs commands, and the others act on Stint itself. */
export type ToolGroup = "read" | "write" | "messages" | "tickets" | "memory" | "delegation" | "planning";

/** The one source of a mode's tools, guardrails and prompt, so that they cannot disagree. */
export interface ModeProfile {
  groups: readonly ToolGroup[];
  readOnly: boolean;
  guardrails?: Guardrails;
  silenceMinutes?: number;
  owes?: { kind: Deliverable["kind"]; tool: string };
  /** The operating contract. A tool's name stands in backticks. */
  contract: string;
  block: string;
}

const CHANGES_NOTHING: Guardrails = {
  gitPush: "deny",
  gitCommit: "deny",
  prCreate: "deny",
  prPublish: "deny",
  fileDelete: "deny",
  packageInstall: "deny",
};

const UNATTENDED = "You work unattended: nobody answers questions while you run.";

export const MODES: Record<Mode, ModeProfile> = {
  chat: {
    groups: ["read", "write", "messages", "tickets", "memory", "delegation", "planning"],
    readOnly: false,
    contract:
      `${UNATTENDED} Do the task with your tools, and check the result. When it is done, or cannot be done, ` +
      "reply without a tool call and say what you did and what is left.",
    block: "Mode: chat. You may change files and run commands.",
  },
  plan: {
    groups: ["read", "delegation"],
    readOnly: true,
    guardrails: CHANGES_NOTHING,
    silenceMinutes: 10,
    owes: { kind: "plan", tool: "submit_plan" },
    contract:
      `${UNATTENDED} Study the code, then hand in one plan with \`submit_plan\`: a goal, and steps with their ` +
      "dependencies. Each step is later given to an agent that sees nothing else. A plan in a reply does not count.",
    block: "Mode: plan. You can only read. Do not start on the work itself.",
  },
  review: {
    groups: ["read", "messages", "tickets", "delegation"],
    readOnly: true,
    guardrails: CHANGES_NOTHING,
    silenceMinutes: 10,
    owes: { kind: "review", tool: "post_review" },
    contract:
      `${UNATTENDED} Read the change and the code around it, then hand in your findings and a verdict with ` +
      "`post_review`. Report only faults that you have checked. A review in a reply does not count.",
    block: "Mode: review. You can only read. Do not mend what you find.",
  },
  orchestrate: {
    groups: ["read", "delegation"],
    readOnly: true,
    guardrails: CHANGES_NOTHING,
    owes: { kind: "orchestration", tool: "propose_orchestration" },
    contract:
      `${UNATTENDED} Split the work into tickets for the team's agents, and hand them in with ` +
      "`propose_orchestration`. They are created once a person approves. A list in a reply does not count.",
    block: "Mode: orchestrate. You can only read. The team does the work.",
  },
};

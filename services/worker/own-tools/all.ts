import { completeGoal } from "./complete-goal.ts";
import { ctxCommit } from "./ctx-commit.ts";
import { postReview, proposeOrchestration, submitPlan } from "./deliverables.ts";
import { followUp } from "./follow-up.ts";
import { getDiff } from "./get-diff.ts";
import { getRun } from "./get-run.ts";
import { loadSkill } from "./load-skill.ts";
import type { OwnTool } from "./own-tool.ts";
import { postMessage } from "./post-message.ts";
import { pullRequest } from "./pull-request.ts";
import { recallTools } from "./recall-tools.ts";
import { task } from "./task.ts";
import { ticketTools } from "./ticket-tools.ts";
import { todo } from "./todo.ts";

export const ownTools: readonly OwnTool[] = [
  getDiff,
  loadSkill,
  task,
  todo,
  ctxCommit,
  getRun,
  postMessage,
  pullRequest,
  ...recallTools,
  completeGoal,
  followUp,
  ...ticketTools,
  submitPlan,
  postReview,
  proposeOrchestration,
];

import type { RouteName } from "../../../../schemas/api/routes.ts";
import { agentHandlers } from "./agents.ts";
import { approvalHandlers } from "./approvals.ts";
import { authHandlers } from "./auth.ts";
import { budgetHandlers } from "./budgets.ts";
import { codeHostHandlers } from "./code-hosts.ts";
import { configHandlers } from "./config.ts";
import { followUpHandlers } from "./follow-ups.ts";
import { goalHandlers } from "./goals.ts";
import { guardrailHandlers } from "./guardrails.ts";
import type { Handlers } from "./handler.ts";
import { noticeHandlers } from "./notices.ts";
import { orchestrationHandlers } from "./orchestrations.ts";
import { pipelineHandlers } from "./pipelines.ts";
import { purgeHandlers } from "./purge.ts";
import { replayHandlers } from "./replay.ts";
import { retryHandlers } from "./retry.ts";
import { runHandlers } from "./runs.ts";
import { serverHandlers } from "./server.ts";
import { spaceHandlers } from "./spaces.ts";
import { ticketHandlers } from "./tickets.ts";
import { tokenHandlers } from "./tokens.ts";
import { worktreeHandlers } from "./worktrees.ts";

export const handlers: Handlers<RouteName> = {
  ...runHandlers,
  ...approvalHandlers,
  ...worktreeHandlers,
  ...guardrailHandlers,
  ...authHandlers,
  ...codeHostHandlers,
  ...configHandlers,
  ...spaceHandlers,
  ...budgetHandlers,
  ...agentHandlers,
  ...goalHandlers,
  ...noticeHandlers,
  ...pipelineHandlers,
  ...ticketHandlers,
  ...retryHandlers,
  ...purgeHandlers,
  ...orchestrationHandlers,
  ...followUpHandlers,
  ...replayHandlers,
  ...tokenHandlers,
  ...serverHandlers,
};

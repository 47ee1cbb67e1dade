import type { z } from "zod";
import { agentRoutes } from "./agents.ts";
import { approvalRoutes } from "./approvals.ts";
import { authRoutes } from "./auth.ts";
import { budgetRoutes } from "./budgets.ts";
import { codeHostRoutes } from "./code-hosts.ts";
import { configRoutes } from "./config.ts";
import { followUpRoutes } from "./follow-ups.ts";
import { goalRoutes } from "./goals.ts";
import { guardrailRoutes } from "./guardrails.ts";
import { noticeRoutes } from "./notices.ts";
import { orchestrationRoutes } from "./orchestrations.ts";
import { pipelineRoutes } from "./pipelines.ts";
import { purgeRoutes } from "./purge.ts";
import { replayRoutes } from "./replay.ts";
import { retryRoutes } from "./retry.ts";
import { runRoutes } from "./runs.ts";
import { serverRoutes } from "./server.ts";
import { spaceRoutes } from "./spaces.ts";
import { ticketRoutes } from "./tickets.ts";
import { tokenRoutes } from "./tokens.ts";
import { worktreeRoutes } from "./worktrees.ts";

/** The whole HTTP API. The server, the typed client and the OpenAPI document all follow from this table. */
export const routes = {
  ...runRoutes,
  ...approvalRoutes,
  ...worktreeRoutes,
  ...guardrailRoutes,
  ...authRoutes,
  ...codeHostRoutes,
  ...configRoutes,
  ...spaceRoutes,
  ...budgetRoutes,
  ...agentRoutes,
  ...goalRoutes,
  ...noticeRoutes,
  ...pipelineRoutes,
  ...ticketRoutes,
  ...retryRoutes,
  ...purgeRoutes,
  ...orchestrationRoutes,
  ...followUpRoutes,
  ...replayRoutes,
  ...tokenRoutes,
  ...serverRoutes,
};

export type Routes = typeof routes;
export type RouteName = keyof Routes;
export type StreamRouteName = { [Name in RouteName]: Routes[Name] extends { streams: true } ? Name : never }[RouteName];

type Part = "params" | "query" | "body";

/** What a handler gets: checked, and with defaults filled in. */
export type ParsedInput<Name extends RouteName> = {
  [Key in keyof Routes[Name] & Part]: z.output<Routes[Name][Key]>;
};

/** What a client sends. */
export type RouteInput<Name extends RouteName> = {
  [Key in keyof Routes[Name] & Part]: Key extends "query"
    ? Partial<z.output<Routes[Name][Key]>>
    : z.input<Routes[Name][Key]>;
};

export type RouteOutput<Name extends RouteName> = z.output<Routes[Name]["response"]>;

import type { ToolCall } from "../../schemas/conversation.ts";
import type { Delegation, RunData } from "../../schemas/events/run.ts";
import type { RunRequest } from "../../schemas/run.ts";
import type { RunSettings } from "../../schemas/settings/agent.ts";
import { requestIn, type RunContext, type Subagent } from "./context.ts";
import { chainBudgetLeftCents, timeLeftMs } from "./limits.ts";

export const MAX_DEPTH = 2;
export const SUBAGENT_MAX_TURNS = 150;
export const TASK_TOOL = "task";

export interface AnsweredTask {
  call: ToolCall;
  /** The subagent's ending and its whole answer. */
  text: string;
  isError: boolean;
}

export function nextSubagentId(run: RunContext): string {
  return `${requestIn(run).runId}-s${run.subagents.length + 1}`;
}

/** A subagent has the rights that its parent and its own agent both have, and a share of what the parent has left. */
export function settingsForSubagent(parent: RunContext, own: RunSettings, detached: boolean): RunSettings {
  const { settings: above } = requestIn(parent);
  const shared = (mine: string[] | undefined, theirs: string[] | undefined): string[] =>
    (mine ?? []).filter((each) => theirs?.includes(each));
  const sharedKeys = <Value>(
    mine: Record<string, Value> = {},
    theirs: Record<string, Value> = {},
  ): Record<string, Value> => Object.fromEntries(Object.entries(theirs).filter(([key]) => Object.hasOwn(mine, key)));
  const least = (a: number | undefined, b: number): number | undefined => {
    const limit = Math.min(a ?? Infinity, b);
    return limit === Infinity ? undefined : limit;
  };
  return {
    ...own,
    sandbox: own.sandbox === "off" && above.sandbox === "off" ? "off" : "auto",
    network: own.network === "on" && above.network === "on" ? "on" : "off",
    approval_timeout_seconds: above.approval_timeout_seconds && own.approval_timeout_seconds,
    sandbox_readable: shared(own.sandbox_readable, above.sandbox_readable),
    secrets: shared(own.secrets, above.secrets),
    env: sharedKeys(own.env, above.env),
    mcp_servers: sharedKeys(own.mcp_servers, above.mcp_servers),
    tools: own.tools && above.tools ? shared(own.tools, above.tools) : (own.tools ?? above.tools),
    max_chain_cost_cents: least(own.max_chain_cost_cents, budgetShareCents(parent, detached)),
    max_seconds: detached ? own.max_seconds : least(own.max_seconds, Math.max(1, timeLeftMs(parent)) / 1000),
  };
}

/** Subagents work at once and cannot see each other's spend, so each gets its own part of the cap. */
function budgetShareCents(parent: RunContext, detached: boolean): number {
  const toStart = parent.openCalls.filter((open) => open.call.name === TASK_TOOL && !open.subagentId).length;
  return chainBudgetLeftCents(parent) / Math.max(1, toStart + (detached ? 1 : 0));
}

export function subagentRequest(parent: RunContext, { childRunId, agent, task, mode, terms }: Delegation): RunRequest {
  const { runId, rootRunId, workspace, spaceId, place, wake, depth, automatic, ...above } = requestIn(parent);
  return {
    ...terms,
    runId: childRunId,
    rootRunId,
    parentRunId: runId,
    relation: "subagent",
    workspace,
    spaceId,
    place,
    agent,
    adapter: terms.settings.adapter,
    mode,
    wake,
    depth: depth + 1,
    task,
    askedBy: above.agent.name,
    automatic,
    delegatorsGuardrails: [...(above.delegatorsGuardrails ?? []), above.settings.guardrails ?? {}],
    restartAttempt: 0,
    restartsLeft: terms.settings.turn_limit_restarts,
    chainSpentCents: 0,
  };
}

export function unfinishedSubagents({ subagents }: RunContext): Subagent[] {
  return subagents.filter(({ result }) => !result);
}

/** Its true ending, so that a subagent that failed or ran out of turns never reads as a success. */
export function describeEnding(result: RunData<"subagent.finished">): string {
  const { commandId: runId, status, answer, failure } = result;
  const ending = hasSucceeded(result) ? "completed" : `did not finish its task (${failure?.code ?? status})`;
  return [`Subagent ${runId} ${ending}.`, failure?.message, answer].filter(Boolean).join("\n");
}

/** The first `task` call whose subagent has ended. */
export function answeredTask(run: RunContext): AnsweredTask | undefined {
  for (const { call, subagentId } of run.openCalls) {
    const ending = run.subagents.find(({ childRunId }) => childRunId === subagentId)?.result;
    if (ending) return { call, text: describeEnding(ending), isError: !hasSucceeded(ending) };
  }
  return undefined;
}

function hasSucceeded({ status, failure }: RunData<"subagent.finished">): boolean {
  return status === "completed" && !failure;
}

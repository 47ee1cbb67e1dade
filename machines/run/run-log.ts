import { compiled } from "../../schemas/compiled.ts";
import type { Entity } from "../../schemas/events/entities.ts";
import type { RunEvent } from "../../schemas/events/run.ts";
import { EndStatus, RunIdentity, type RunLog, type RunTerms } from "../../schemas/run.ts";
import { excerpt } from "../text/cut.ts";
import { asDeniedCall } from "./held-pushes.ts";
import { addReply, addSpend, noSpend } from "./spend.ts";

const EXCERPT_CHARS = 500;
const MAX_DENIED_CALLS = 100;

export const runLogEntity: Entity<"run", RunLog | undefined> = {
  kind: "run",
  initial: undefined,
  evolve: evolveRunLog,
};

/** Plain JSON and cheap to fold, so that the read models can keep one for every run. */
function evolveRunLog(log: RunLog | undefined, event: RunEvent): RunLog | undefined {
  if (log) {
    const changes = hasEnded(log) && event.type !== "subagent.finished" ? undefined : changesFor(log, event);
    return changes ? { ...log, ...changes } : log;
  }
  return event.type === "run.requested" ? pendingLog(event.data, event.at) : undefined;
}

export function pendingLog(request: RunIdentity & RunTerms & { task: string }, requestedAt: string): RunLog {
  const { task, settings, priced } = request;
  const spend = noSpend(priced);
  return {
    task: excerpt(task, EXCERPT_CHARS),
    model: settings.model,
    status: "pending",
    requestedAt,
    own: spend,
    total: spend,
    subagents: [],
    denied: [],
    ...compiled(RunIdentity).parse(request),
  };
}

function changesFor(log: RunLog, event: RunEvent): Partial<RunLog> | undefined {
  switch (event.type) {
    case "run.claimed": {
      const { host, pid, logPath } = event.data;
      return {
        status: "running",
        liveness: log.liveness ?? "alive",
        startedAt: log.startedAt ?? event.at,
        host,
        pid,
        logPath,
      };
    }
    case "run.started":
      return {
        workdir: event.data.workdir,
        backend: event.data.backend,
        credentialSource: event.data.credentialSource,
      };
    case "run.liveness_changed":
      return { liveness: event.data.liveness };
    case "run.waiting":
      return { waitingFor: event.data.reason };
    case "run.woken":
      return { waitingFor: undefined };
    case "model.replied":
      return { own: addReply(log.own, event.data), total: addReply(log.total, event.data), retryAt: undefined };
    case "model.failed": {
      const { retryAt, spent } = event.data;
      return { retryAt, ...(spent && { own: addSpend(log.own, spent), total: addSpend(log.total, spent) }) };
    }
    case "adapter.started":
      return { pid: event.data.pid, logPath: event.data.logPath };
    case "model.spent":
    case "context.summarised":
      return { own: addSpend(log.own, event.data), total: addSpend(log.total, event.data) };
    case "PushDecided":
    case "tool.completed": {
      const denied = event.type === "PushDecided" ? asDeniedCall(event.data) : event.data.denied;
      return denied && log.denied.length < MAX_DENIED_CALLS ? { denied: [...log.denied, denied] } : undefined;
    }
    case "subagent.requested":
      return { subagents: [...log.subagents, { runId: event.data.childRunId, counted: false }] };
    case "subagent.finished": {
      const index = log.subagents.findIndex(({ runId, counted }) => runId === event.data.commandId && !counted);
      if (index === -1) return undefined;
      const subagents = log.subagents.with(index, { runId: event.data.commandId, counted: true });
      return { subagents, total: addSpend(log.total, event.data.total) };
    }
    case "run.purged":
      return event.data;
    case "run.restarted":
      return { status: "restarted", childRunId: event.data.childRunId };
    case "AgentRunCompleted": {
      const { status, liveness, answer, delivered, failure, own, total } = event.data;
      const ended = { endedAt: event.at, waitingFor: undefined, retryAt: undefined };
      return { status, liveness, summary: excerpt(answer, EXCERPT_CHARS), delivered, failure, own, total, ...ended };
    }
    default:
      return undefined;
  }
}

export function hasEnded({ status }: Pick<RunLog, "status">): boolean {
  return (EndStatus.options as string[]).includes(status);
}

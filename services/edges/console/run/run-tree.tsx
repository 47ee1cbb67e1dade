import type { ReactNode } from "react";
import { Link } from "wouter";
import { addSpend } from "../../../../machines/run/spend.ts";
import type { RunLog } from "../../../../schemas/run.ts";
import type { Spend } from "../../../../schemas/usage.ts";
import { Status } from "../parts/status.tsx";

/** A run, and its continuations so far. */
export function chainFrom(run: RunLog, family: RunLog[]): RunLog[] {
  const next = family.find(({ runId }) => runId === run.childRunId);
  return next ? [run, ...chainFrom(next, family)] : [run];
}

/** A run takes its continuations into its total only when it ends. */
export function totalOf(run: RunLog, [, next, ...later]: RunLog[]): Spend {
  return run.endedAt || !next ? run.total : addSpend(run.total, totalOf(next, [next, ...later]));
}

const parentOf = ({ parentRunId, retry }: RunLog): string | undefined => parentRunId ?? retry?.parentRunId;

function nameOf({ restartAttempt, relation, retry, agent }: RunLog): string {
  if (restartAttempt > 0) return `Continuation ${restartAttempt}`;
  if (relation === "subagent") return `Subagent ${agent.name}`;
  return retry ? `Attempt ${retry.attempt}` : "First run";
}

export function RunTree({ family, currentId }: { family: RunLog[]; currentId: string }): ReactNode {
  const branch = (runs: RunLog[]): ReactNode =>
    runs.length > 0 && (
      <ul>
        {runs.map((run) => (
          <li key={run.runId}>
            <Link href={`/runs/${run.runId}`} title={run.task} aria-current={run.runId === currentId}>
              {nameOf(run)} <Status of={run.status} />
            </Link>
            {branch(family.filter((each) => parentOf(each) === run.runId))}
          </li>
        ))}
      </ul>
    );
  return (
    <nav className="card tree" aria-label="Related runs">
      {branch(family.filter((run) => !family.some(({ runId }) => runId === parentOf(run))))}
    </nav>
  );
}

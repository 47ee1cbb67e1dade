import type { ReactNode } from "react";
import { Link } from "wouter";
import { formatCost } from "../../../../machines/text/cost.ts";
import type { PipelineReport, StepReport } from "../../../../schemas/pipeline.ts";
import { useApi } from "../api.ts";
import { client } from "../client.ts";
import { Action } from "../parts/action.tsx";
import { Approval } from "../parts/approval.tsx";
import { Graph } from "../parts/graph.tsx";
import { Loaded } from "../parts/states.tsx";
import { Status, toneOf } from "../parts/status.tsx";
import { useParam } from "../place.ts";

export function PipelineRun({ pipelineRunId }: { pipelineRunId: string }): ReactNode {
  return (
    <Loaded from={useApi("GET /v1/pipeline-runs/{pipelineRunId}", { params: { pipelineRunId } })}>
      {(run) => <Report of={run} />}
    </Loaded>
  );
}

function Report({ of: run }: { of: PipelineReport }): ReactNode {
  const { pipelineRunId, workspace, status } = run;
  const [picked, pick] = useParam("step");
  const request = { params: { pipelineRunId }, body: {} };
  const approvals = useApi("GET /v1/approvals", { query: { workspace, limit: 1000 } }).data?.approvals ?? [];
  const steps = Object.entries(run.steps);
  const statusOf = (name: string, step: StepReport): string =>
    run.approvals.some((each) => each.step === name) ? "waiting" : step.status;
  return (
    <section className="column scrolls">
      <header className="row">
        <h2>{run.pipeline}</h2>
        <Status of={status} />
        <span className="last muted">
          {run.trigger}, by {run.askedBy}, {formatCost(run.costCents)}
        </span>
        {status === "running" && (
          <Action look="danger" act={() => client.call("POST /v1/pipeline-runs/{pipelineRunId}/cancel", request)}>
            Cancel
          </Action>
        )}
        {(status === "failed" || status === "cancelled") && (
          <Action act={() => client.call("POST /v1/pipeline-runs/{pipelineRunId}/retry", request)}>Retry</Action>
        )}
      </header>
      {run.error && <p className="problem">{run.error}</p>}
      <Graph
        label="The pipeline's steps"
        boxes={steps.map(([id, step]) => ({
          id,
          label: id,
          detail: `${step.kind} · ${statusOf(id, step)}`,
          tone: toneOf(statusOf(id, step)),
          isLit: id === picked,
        }))}
        arrows={steps.flatMap(([to, { needs }]) => needs.map((from) => ({ from, to })))}
        onPick={pick}
      />
      {approvals
        .filter(({ entity }) => entity.id === pipelineRunId)
        .map((each) => (
          <Approval key={each.approvalId} of={each} />
        ))}
      {steps.map(([name, step]) => (
        <Step key={name} name={name} step={step} status={statusOf(name, step)} isOpen={name === picked} />
      ))}
    </section>
  );
}

const PAGES: Partial<Record<StepReport["kind"], string>> = { agent: "/runs", shell: "/runs", pipeline: "/pipelines" };

function Step({
  name,
  step,
  status,
  isOpen,
}: {
  name: string;
  step: StepReport;
  status: string;
  isOpen: boolean;
}): ReactNode {
  const { kind, runId, items, answer, error, attempts, costCents } = step;
  const page = PAGES[kind];
  return (
    <details className="card" open={isOpen}>
      <summary>
        <strong>{name}</strong> <Status of={status} />{" "}
        <span className="muted">
          {items && `${items.filter((item) => item.status === "completed").length} of ${items.length} items, `}
          {!items && attempts > 1 && `${attempts} attempts, `}
          {formatCost(costCents)}
        </span>
      </summary>
      <pre tabIndex={0}>{[error, answer].filter(Boolean).join("\n") || "No output."}</pre>
      {page && runId && <Link href={`${page}/${runId}`}>Open its run</Link>}
    </details>
  );
}

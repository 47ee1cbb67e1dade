import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { formatCost } from "../../../../machines/text/cost.ts";
import { PAGE_SIZE, useApi, usePaged } from "../api.ts";
import { client } from "../client.ts";
import { Action } from "../parts/action.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Age, Status } from "../parts/status.tsx";
import { useHere, useTitle } from "../place.ts";
import { PipelineRun } from "./pipeline-run.tsx";

export default function PipelinesPage({ pipelineRunId }: { pipelineRunId?: string }): ReactNode {
  useTitle("Pipelines");
  const { workspace } = useHere();
  const [, navigate] = useLocation();
  const defined = useApi("GET /v1/workspaces/{workspace}/pipelines", { params: { workspace } });
  const runs = usePaged(
    ["pipeline runs", workspace],
    async (before) =>
      (await client.call("GET /v1/pipeline-runs", { query: { workspace, before, limit: PAGE_SIZE } })).runs,
    (run) => run.pipelineRunId,
  );
  const start = async (pipeline: string): Promise<void> =>
    navigate(
      `/pipelines/${(await client.call("POST /v1/pipeline-runs", { body: { workspace, pipeline } })).pipelineRunId}`,
    );
  const shown = pipelineRunId ?? runs.data?.[0]?.pipelineRunId;
  return (
    <>
      <header className="row">
        <h1>Pipelines</h1>
        <span className="last" />
        {defined.data?.pipelines.map(({ name }) => (
          <Action key={name} act={() => start(name)}>
            Run {name}
          </Action>
        ))}
      </header>
      <Loaded from={runs}>
        {(all) =>
          !shown ? (
            <Empty>No pipeline has run yet. Pipelines are written in stint.yaml.</Empty>
          ) : (
            <div className="split">
              <div className="card list">
                <LongList label="Pipeline runs" items={all} keyOf={(run) => run.pipelineRunId} onEnd={runs.more}>
                  {(run) => (
                    <Link
                      className="item"
                      href={`/pipelines/${run.pipelineRunId}`}
                      aria-current={run.pipelineRunId === shown}
                    >
                      <span>{run.pipeline}</span>
                      <span className="row">
                        <Status of={run.status} /> {formatCost(run.costCents)} <Age at={run.startedAt} />
                      </span>
                    </Link>
                  )}
                </LongList>
              </div>
              <PipelineRun key={shown} pipelineRunId={shown} />
            </div>
          )
        }
      </Loaded>
    </>
  );
}

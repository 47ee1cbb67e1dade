import type { Projection } from "../../infra/postgres/projection.ts";
import { evolvePipelineLog } from "../../machines/pipeline/log.ts";
import type { PipelineRunLog } from "../../schemas/pipeline.ts";
import { commitsOf, entityIdsIn, foldInto } from "./commits.ts";

/** The list of pipeline runs. Their steps are read from the journal. */
export const pipelinesProjection: Projection = {
  wants: (kind) => kind === "pipeline",
  async apply(transaction, all) {
    const commits = commitsOf("pipeline", all);
    if (commits.length === 0) return;
    const ids = entityIdsIn(commits);
    const taken = await transaction
      .deleteFrom("stint_pipeline_runs")
      .where("id", "in", ids)
      .returning(["id", "log"])
      .execute();
    const logs = new Map(taken.map(({ id, log }) => [id, JSON.parse(log) as PipelineRunLog]));
    foldInto(logs, commits, evolvePipelineLog);
    const rows = [...logs.values()].map((log) => {
      const { pipelineRunId: id, workspace, pipeline, status, startedAt } = log;
      return { id, workspace, pipeline, status, started_at: startedAt, log: JSON.stringify(log) };
    });
    if (rows.length > 0) await transaction.insertInto("stint_pipeline_runs").values(rows).execute();
  },
};

import { type Commit, isCommitOf } from "../../infra/journal/commit.ts";
import type { Projection } from "../../infra/postgres/projection.ts";
import { evolvePipelineLog } from "../../machines/pipeline/log.ts";
import type { PipelineRunLog } from "../../schemas/pipeline.ts";

/** The list of pipeline runs. Their steps are read from the journal. */
export const pipelinesProjection: Projection = {
  wants: (kind) => kind === "pipeline",
  async apply(transaction, all) {
    const commits = all.filter((commit) => isCommitOf("pipeline", commit)) as Commit<"pipeline">[];
    if (commits.length === 0) return;
    const ids = [...new Set(commits.map(({ entity }) => entity.id))];
    const taken = await transaction
      .deleteFrom("stint_pipeline_runs")
      .where("id", "in", ids)
      .returning(["id", "log"])
      .execute();
    const logs = new Map(taken.map(({ id, log }) => [id, JSON.parse(log) as PipelineRunLog | undefined]));
    for (const { entity, events } of commits)
      logs.set(entity.id, events.reduce(evolvePipelineLog, logs.get(entity.id)));
    const rows = [...logs.values()]
      .filter((log) => log !== undefined)
      .map((log) => {
        const { pipelineRunId: id, workspace, pipeline, status, startedAt } = log;
        return { id, workspace, pipeline, status, started_at: startedAt, log: JSON.stringify(log) };
      });
    if (rows.length > 0) await transaction.insertInto("stint_pipeline_runs").values(rows).execute();
  },
};

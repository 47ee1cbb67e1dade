import { type ReactNode, useDeferredValue, useState } from "react";
import { Link } from "wouter";
import { formatCost } from "../../../../machines/text/cost.ts";
import type { Mode } from "../../../../schemas/mode.ts";
import type { RunLog, RunStatus } from "../../../../schemas/run.ts";
import { PAGE_SIZE, usePaged } from "../api.ts";
import { client } from "../client.ts";
import { Choice } from "../parts/choice.tsx";
import { Composer } from "../parts/composer.tsx";
import { LongList } from "../parts/long-list.tsx";
import { useAgentNames, useCompletions, useOutcome } from "../parts/messaging.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { Age, inWords, Status } from "../parts/status.tsx";
import { useHere, useParam, useTitle } from "../place.ts";

const STATUSES: RunStatus[] = [
  "pending",
  "running",
  "restarted",
  "completed",
  "turn_limit",
  "time_limit",
  "token_limit",
  "budget_limit",
  "cancelled",
  "error",
];
const MODES: Mode[] = ["plan", "review", "orchestrate"];

export function RunsPage(): ReactNode {
  useTitle("Runs");
  const { workspace } = useHere();
  const [[search, setSearch], status, agent] = [useParam("search"), useParam("status"), useParam("agent")];
  const filter = {
    search: useDeferredValue(search) || undefined,
    status: STATUSES.find((each) => each === status[0]),
    agent: agent[0] || undefined,
  };
  const runs = usePaged(
    ["runs", workspace, filter],
    async (before) =>
      (await client.call("GET /v1/runs", { query: { ...filter, workspace, before, limit: PAGE_SIZE } })).runs,
    ({ runId }) => runId,
  );
  return (
    <>
      <h1>Runs</h1>
      <StartBox />
      <search className="row">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search tasks and ids"
          value={search}
          onChange={({ target }) => setSearch(target.value)}
        />
        <Choice label="Status" none="Any status" options={STATUSES} state={status} />
        <Choice label="Agent filter" none="Any agent" options={useAgentNames()} state={agent} verbatim />
      </search>
      <Loaded from={runs}>
        {(all) =>
          all.length === 0 ? (
            <Empty>
              {Object.values(filter).some(Boolean)
                ? "No run matches."
                : "No runs yet. Start one above, or with stint run."}
            </Empty>
          ) : (
            <div className="card list">
              <div className="run-row head" aria-hidden>
                {["Task", "Agent", "Status", "Liveness", "Turns", "Cost", "Asked"].map((name) => (
                  <span key={name}>{name}</span>
                ))}
              </div>
              <LongList label="Runs" items={all} keyOf={({ runId }) => runId} onEnd={runs.more}>
                {(run) => <RunRow of={run} />}
              </LongList>
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function RunRow({ of: run }: { of: RunLog }): ReactNode {
  return (
    <Link className="run-row" href={`/runs/${run.runId}`}>
      <span>
        {run.relation !== "root" && <small className="tag">{run.relation}</small>} {run.task}
      </span>
      <span>{run.agent.name}</span>
      <Status of={run.status} />
      <span className="muted">{inWords(run.liveness ?? "")}</span>
      <span>{run.total.turns.toLocaleString("en")}</span>
      <span>{formatCost(run.total.costCents)}</span>
      <Age at={run.requestedAt} />
    </Link>
  );
}

function StartBox(): ReactNode {
  const { workspace } = useHere();
  const [agent, mode, goOn] = [useState(""), useState(""), useOutcome()];
  const start = async (prompt: string): Promise<string | void> => {
    const body = { workspace, prompt, agent: agent[0] || undefined, mode: MODES.find((each) => each === mode[0]) };
    return goOn(await client.call("POST /v1/runs", { body }));
  };
  return (
    <Composer label="What should the agent do?" button="Start run" send={start} completions={useCompletions()}>
      <Choice label="Agent" none="Default agent" options={useAgentNames()} state={agent} verbatim />
      <Choice label="Mode" none="chat" options={MODES} state={mode} />
    </Composer>
  );
}

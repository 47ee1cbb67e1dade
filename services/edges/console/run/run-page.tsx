import { lazy, type ReactNode, Suspense } from "react";
import { Link } from "wouter";
import { formatCost } from "../../../../machines/text/cost.ts";
import type { RunLog } from "../../../../schemas/run.ts";
import { formatTokens } from "../../format.ts";
import { useApi } from "../api.ts";
import { client } from "../client.ts";
import { Action } from "../parts/action.tsx";
import { Approval } from "../parts/approval.tsx";
import { Composer } from "../parts/composer.tsx";
import { Diff } from "../parts/diff.tsx";
import { useOutcome } from "../parts/messaging.ts";
import { Empty, Loaded, Loading } from "../parts/states.tsx";
import { Age, Facts, inWords, Status } from "../parts/status.tsx";
import { useTitle } from "../place.ts";
import { chainFrom, RunTree, totalOf } from "./run-tree.tsx";
import { Transcript } from "./transcript.tsx";

const TimeTravel = lazy(() => import("./time-travel.tsx"));

const TABS = { "": "Transcript", changes: "Changes", turns: "Time travel" };

export default function RunPage({ runId, tab = "" }: { runId: string; tab?: string }): ReactNode {
  return (
    <Loaded from={useApi("GET /v1/runs/{runId}/family", { params: { runId } })}>
      {({ runs }) =>
        runs.filter((run) => run.runId === runId).map((run) => <Run key={runId} run={run} family={runs} tab={tab} />)
      }
    </Loaded>
  );
}

function Run({ run, family, tab }: { run: RunLog; family: RunLog[]; tab: string }): ReactNode {
  useTitle(run.task.slice(0, 60));
  const { runId, spaceId, workspace, rootRunId } = run;
  const chain = chainFrom(run, family);
  const [latest = run, total] = [chain.at(-1), totalOf(run, chain)];
  const approvals =
    useApi("GET /v1/approvals", { query: { workspace, correlationId: rootRunId } }).data?.approvals ?? [];
  const goOn = useOutcome();
  const steer = async (text: string): Promise<string | void> => {
    const sent = await client.call("POST /v1/runs/{runId}/steer", { params: { runId }, body: { text } });
    return sent.outcome === "steered" ? "The agent gets it at its next turn." : goOn(sent);
  };
  return (
    <>
      <header className="row">
        <h1 className="clamped">{run.task}</h1>
        <Status of={run.endedAt ? run.status : latest.status} />
        <span className="last" />
        <Controls run={run} latest={latest} />
      </header>
      <div className="split aside-last">
        <section className="column">
          <nav className="tabs" aria-label="Views of the run">
            {Object.entries(TABS).map(([path, name]) => (
              <Link key={path} href={`/runs/${runId}/${path}`} aria-current={path === tab ? "page" : undefined}>
                {name}
              </Link>
            ))}
          </nav>
          {tab === "changes" && <Changes spaceId={spaceId} />}
          {tab === "turns" && (
            <Suspense fallback={<Loading />}>
              <TimeTravel runId={runId} isLive={!run.endedAt} />
            </Suspense>
          )}
          {tab === "" && <Transcript runId={runId} turns={chain.reduce((sum, { own }) => sum + own.turns, 0)} />}
          {tab === "" && approvals.map((each) => <Approval key={each.approvalId} of={each} />)}
          {tab === "" && run.depth === 0 && (
            <Composer label={run.endedAt ? "Go on with a new message" : "Steer the agent"} button="Send" send={steer} />
          )}
        </section>
        <aside className="column scrolls" aria-label="About the run">
          <div className="card">
            <Facts
              of={{
                Agent: run.agent.name,
                Model: run.model,
                Liveness: latest.liveness && <Status of={latest.liveness} />,
                "Waits for": latest.waitingFor,
                Turns: total.turns.toLocaleString("en"),
                Tokens: formatTokens(total),
                Cost: formatCost(total.costCents),
                Mode: run.mode,
                "Woken by": inWords(run.wake.reason),
                Asked: <Age at={run.requestedAt} />,
                Space: <Link href={`/spaces/${spaceId}`}>Conversation</Link>,
                Ticket: run.wake.ticketId && <Link href={`/tickets/${run.wake.ticketId}`}>Open</Link>,
                Pipeline: run.wake.pipelineRunId && <Link href={`/pipelines/${run.wake.pipelineRunId}`}>Open</Link>,
                Id: <code>{runId}</code>,
              }}
            />
          </div>
          {family.length > 1 && <RunTree family={family} currentId={runId} />}
        </aside>
      </div>
    </>
  );
}

function Controls({ run: { runId, endedAt, depth }, latest }: { run: RunLog; latest: RunLog }): ReactNode {
  const [params, goOn] = [{ runId }, useOutcome()];
  if (endedAt)
    return (
      depth === 0 && (
        <Action act={async () => goOn(await client.call("POST /v1/runs/{runId}/retry", { params, body: {} }))}>
          Retry
        </Action>
      )
    );
  const isPaused = latest.waitingFor === "pause";
  return (
    <>
      <Action act={() => client.call(`POST /v1/runs/{runId}/${isPaused ? "resume" : "pause"}`, { params })}>
        {isPaused ? "Resume" : "Pause"}
      </Action>
      <Action look="danger" act={() => client.call("POST /v1/runs/{runId}/stop", { params, body: {} })}>
        Stop
      </Action>
    </>
  );
}

function Changes({ spaceId }: { spaceId: string }): ReactNode {
  return (
    <Loaded from={useApi("GET /v1/spaces/{spaceId}/diff", { params: { spaceId } }, { live: false })}>
      {({ patch, encoding }) =>
        patch ? (
          <div className="card scrolls" role="region" aria-label="Changes" tabIndex={0}>
            <Diff patch={encoding === "base64" ? atob(patch) : patch} />
          </div>
        ) : (
          <Empty>No file has changed.</Empty>
        )
      }
    </Loaded>
  );
}

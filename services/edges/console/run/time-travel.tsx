import { type ReactNode, useDeferredValue, useMemo, useState } from "react";
import { formatCost } from "../../../../machines/text/cost.ts";
import type { Timeline, TurnStep } from "../../../../schemas/replay.ts";
import { counted } from "../../format.ts";
import { useApi } from "../api.ts";
import { client } from "../client.ts";
import { Chart } from "../parts/chart.tsx";
import { Composer } from "../parts/composer.tsx";
import { useOutcome } from "../parts/messaging.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { Status } from "../parts/status.tsx";
import { useParam } from "../place.ts";
import { MachineDiagram } from "./machine-diagram.tsx";
import { Turn } from "./turn.tsx";

const FIRST_TURNS = 200;

export default function TimeTravel({ runId, isLive }: { runId: string; isLive: boolean }): ReactNode {
  // The first turns come at once, while a long chain is still being replayed.
  const first = useApi(
    "GET /v1/runs/{runId}/timeline",
    { params: { runId }, query: { to: FIRST_TURNS } },
    { live: isLive },
  );
  return (
    <Loaded from={first}>
      {(timeline) =>
        timeline.hasMore ? (
          <Whole runId={runId} isLive={isLive} meanwhile={timeline} />
        ) : (
          <Scrubber runId={runId} timeline={timeline} />
        )
      }
    </Loaded>
  );
}

function Whole({ runId, isLive, meanwhile }: { runId: string; isLive: boolean; meanwhile: Timeline }): ReactNode {
  const { data = meanwhile } = useApi(
    "GET /v1/runs/{runId}/timeline",
    { params: { runId }, query: {} },
    { live: isLive },
  );
  return <Scrubber runId={runId} timeline={data} />;
}

function Scrubber({ runId, timeline: { turns, state, closing } }: { runId: string; timeline: Timeline }): ReactNode {
  const [inAddress, setInAddress] = useParam("turn");
  // A browser limits how often the address may change, so it is set only when the slider is let go.
  const [wanted, setWanted] = useState(Number(inAddress) || 1);
  const step = turns[Math.min(wanted, turns.length) - 1] ?? turns[0];
  const [settled, goOn] = [useDeferredValue(step?.turn ?? 1), useOutcome()];
  if (!step) return <Empty>No turn has been taken yet.</Empty>;

  const isLast = step.turn === turns.length;
  const pick = (turn: number): void => {
    setWanted(turn);
    setInAddress(String(turn));
  };
  const fork = async (prompt: string): Promise<string | void> =>
    goOn(
      await client.call("POST /v1/runs/{runId}/forks", {
        params: { runId },
        body: { turn: step.turn, prompt: prompt.trim() || undefined },
      }),
    );
  return (
    <div className="column scrolls">
      <section className="card">
        <header className="row">
          <h2>
            Turn {step.turn} of {turns.length}
          </h2>
          <Status of={step.liveness} />
          <span className="last muted">
            {counted(step.contextTokens, "token")} of context, {formatCost(step.costCents)}
          </span>
        </header>
        <input
          type="range"
          aria-label="Turn"
          min={1}
          max={turns.length}
          value={step.turn}
          onChange={({ target }) => setWanted(target.valueAsNumber)}
          onPointerUp={() => pick(wanted)}
          onKeyUp={() => pick(wanted)}
        />
        <ContextChart turns={turns} onPick={pick} />
      </section>
      <MachineDiagram passed={step.states} current={isLast ? state : step.states.at(-1)} />
      <Turn runId={runId} turn={settled} closing={isLast ? closing : []} />
      <Composer label="A new prompt for the fork (optional)" button="Fork from here" send={fork} mayBeEmpty />
    </div>
  );
}

const hasShrunk = ({ before }: TurnStep): boolean =>
  before.some(({ kind }) => kind === "pruned" || kind === "summarised");
const compact = new Intl.NumberFormat("en", { notation: "compact" });

function ContextChart({ turns, onPick }: { turns: TurnStep[]; onPick: (turn: number) => void }): ReactNode {
  const { numbers, sizes, prunings } = useMemo(
    () => ({
      numbers: turns.map(({ turn }) => turn),
      sizes: turns.map(({ contextTokens }) => contextTokens),
      prunings: turns.map((step) => (hasShrunk(step) ? step.contextTokens : null)),
    }),
    [turns],
  );
  return (
    <Chart
      label="The size of the context at each turn, with its prunings"
      x={{ label: "Turn", values: numbers, format: String }}
      series={[
        { label: "Context tokens", look: "area", tone: "busy", values: sizes },
        { label: "Pruned to", look: "dots", tone: "warn", values: prunings },
      ]}
      formatY={(tokens) => compact.format(tokens)}
      onPick={onPick}
    />
  );
}

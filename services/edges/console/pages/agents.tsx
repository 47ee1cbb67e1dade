import type { ReactNode } from "react";
import { Link } from "wouter";
import { formatCost } from "../../../../machines/text/cost.ts";
import type { BudgetMonth } from "../../../../schemas/api/budgets.ts";
import { formatLimits } from "../../format.ts";
import { useApi } from "../api.ts";
import { client } from "../client.ts";
import { Action } from "../parts/action.tsx";
import { Chart } from "../parts/chart.tsx";
import { Loaded } from "../parts/states.tsx";
import { Facts, Status } from "../parts/status.tsx";
import { useHere, useTitle } from "../place.ts";

export default function AgentsPage(): ReactNode {
  useTitle("Agents");
  const { workspace } = useHere();
  const roster = useApi("GET /v1/workspaces/{workspace}/agents", { params: { workspace } });
  const budget = useApi("GET /v1/workspaces/{workspace}/budget", { params: { workspace }, query: { months: 6 } });
  return (
    <>
      <h1>Agents</h1>
      <Loaded from={budget}>{({ months }) => <Spend months={months} />}</Loaded>
      <Loaded from={roster}>
        {({ agents }) => (
          <div className="cards">
            {agents.map(({ name }) => (
              <AgentCard key={name} agent={name} />
            ))}
          </div>
        )}
      </Loaded>
    </>
  );
}

const monthNumber = (month: string): number => Number(month.slice(0, 4)) * 12 + Number(month.slice(5)) - 1;
const monthName = (number: number): string =>
  new Date(0, number - 1900 * 12).toLocaleString("en", { month: "short", year: "numeric" });

function Spend({ months }: { months: BudgetMonth[] }): ReactNode {
  const [now] = months;
  const oldestFirst = months.toReversed();
  const agentCaps = now?.agents.every(({ cap }) => cap)
    ? now.agents.reduce((sum, { cap }) => sum + (cap?.capCents ?? 0), 0)
    : 0;
  const capCents = now?.cap?.capCents ?? (agentCaps || null);
  return (
    <section className="card">
      <h2>
        {formatCost(now?.spentCents ?? 0)} spent this month{capCents !== null && `, of ${formatCost(capCents)}`}
      </h2>
      <Chart
        label="Spend by month, against the budget"
        x={{ label: "Month", values: oldestFirst.map(({ month }) => monthNumber(month)), format: monthName }}
        series={[
          { label: "Spent", look: "bars", tone: "busy", values: oldestFirst.map(({ spentCents }) => spentCents) },
          { label: "Budget now", look: "dashed", tone: "bad", values: oldestFirst.map(() => capCents) },
        ]}
        formatY={formatCost}
      />
    </section>
  );
}

function AgentCard({ agent }: { agent: string }): ReactNode {
  const params = { workspace: useHere().workspace, agent };
  return (
    <Loaded from={useApi("GET /v1/workspaces/{workspace}/agents/{agent}", { params })}>
      {({ presence, runId, status, pauses, role, settings, budget: { spentCents, cap } }) => (
        <article className="card">
          <header className="row">
            <h2>{agent}</h2>
            {runId ? (
              <Link href={`/runs/${runId}`}>
                <Status of={presence} />
              </Link>
            ) : (
              <Status of={presence} />
            )}
            <span className="last">{status === "paused" && <Status of="paused" />}</span>
            <Action
              act={() =>
                client.call(
                  `POST /v1/workspaces/{workspace}/agents/{agent}/${status === "paused" ? "resume" : "pause"}`,
                  { params, body: {} },
                )
              }
            >
              {status === "paused" ? "Resume" : "Pause"}
            </Action>
          </header>
          {pauses.map(({ cause, reason }) => (
            <p key={cause} className="muted">
              {reason}
            </p>
          ))}
          {cap && (
            <meter
              aria-label={`Budget of ${agent}`}
              value={spentCents}
              max={cap.capCents}
              low={(cap.capCents * cap.softPercent) / 100}
              high={cap.capCents * 0.999}
              optimum={0}
            />
          )}
          <Facts
            of={{
              "This month": `${formatCost(spentCents)}${cap ? ` of ${formatCost(cap.capCents)}` : ", no cap"}`,
              Role: role,
              Model: settings.model ?? "chosen by the caller's key",
              Adapter: settings.adapter,
              Limits: formatLimits(settings),
              Sandbox: `${settings.sandbox}, network ${settings.network}`,
            }}
          />
          <details>
            <summary>All settings in effect</summary>
            <pre tabIndex={0}>
              {Object.entries(settings).map(([name, value]) => `${name}: ${JSON.stringify(value)}\n`)}
            </pre>
          </details>
        </article>
      )}
    </Loaded>
  );
}

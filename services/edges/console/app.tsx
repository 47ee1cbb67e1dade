import { lazy, type ReactNode, Suspense } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { isOutage, useApi } from "./api.ts";
import icon from "./icon.svg";
import { RunsPage } from "./pages/runs.tsx";
import { Empty, Loaded, Loading } from "./parts/states.tsx";
import { ThemeSwitch } from "./parts/theme-switch.tsx";
import { Here } from "./place.ts";

const RunPage = lazy(() => import("./run/run-page.tsx"));
const SpacesPage = lazy(() => import("./pages/spaces.tsx"));
const InboxPage = lazy(() => import("./pages/inbox.tsx"));
const AgentsPage = lazy(() => import("./pages/agents.tsx"));
const PipelinesPage = lazy(() => import("./pages/pipelines.tsx"));
const TicketsPage = lazy(() => import("./pages/tickets.tsx"));

export function App(): ReactNode {
  const me = useApi("GET /v1/me", {});
  if (me.error && "code" in me.error && me.error.code === "http_401") {
    return (
      <main className="alone">
        <h1>Signed out</h1>
        <p>
          Run <code>stint ui</code> to sign in. Then this address works.
        </p>
      </main>
    );
  }
  return (
    <>
      {isOutage(me.error) && (
        <p className="banner" role="status">
          Reconnecting to the server. Nothing that it has stored is lost.
        </p>
      )}
      <Loaded from={me}>
        {({ workspaces, role }) => (
          <Switch>
            <Route path="/w/:workspace" nest>
              {({ workspace }) => (
                <Here key={workspace} value={{ workspace, mayAct: role !== "viewer" }}>
                  <Shell workspace={workspace} workspaces={workspaces} />
                </Here>
              )}
            </Route>
            <Redirect to={`/w/${workspaces[0] ?? "default"}`} replace />
          </Switch>
        )}
      </Loaded>
    </>
  );
}

function Shell({ workspace, workspaces }: { workspace: string; workspaces: string[] }): ReactNode {
  const [path, navigate] = useLocation();
  const waiting = useApi("GET /v1/approvals", { query: { workspace, limit: 100 } }).data?.approvals.length ?? 0;
  const section = path.split("/")[1] || "runs";
  return (
    <div className="shell">
      <nav aria-label="Sections">
        <strong>
          <img src={icon} alt="" /> Stint
        </strong>
        <select aria-label="Workspace" value={workspace} onChange={({ target }) => navigate(`~/w/${target.value}`)}>
          {[...new Set([...workspaces, workspace])].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {["Runs", "Spaces", "Inbox", "Agents", "Pipelines", "Tickets"].map((name) => (
          <Link
            key={name}
            href={name === "Runs" ? "/" : `/${name.toLowerCase()}`}
            aria-current={section === name.toLowerCase() ? "page" : undefined}
          >
            {name} {name === "Inbox" && waiting > 0 && <span className="count">{waiting}</span>}
          </Link>
        ))}
        <ThemeSwitch />
      </nav>
      <main>
        <Suspense fallback={<Loading />}>
          <Switch>
            <Route path="/" component={RunsPage} />
            <Route path="/runs/:runId/:tab?">
              {({ runId, tab }) => <RunPage key={runId} runId={runId} tab={tab} />}
            </Route>
            <Route path="/spaces/:spaceId?">{({ spaceId }) => <SpacesPage spaceId={spaceId} />}</Route>
            <Route path="/inbox" component={InboxPage} />
            <Route path="/agents" component={AgentsPage} />
            <Route path="/pipelines/:id?">{({ id }) => <PipelinesPage pipelineRunId={id} />}</Route>
            <Route path="/tickets/:ticketId?">{({ ticketId }) => <TicketsPage ticketId={ticketId} />}</Route>
            <Empty>There is no such page.</Empty>
          </Switch>
        </Suspense>
      </main>
    </div>
  );
}

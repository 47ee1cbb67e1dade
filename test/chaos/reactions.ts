import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { becomesTrueWithin } from "../../infra/async/pause.ts";
import type { Check } from "./checks.ts";
import type { Evidence } from "./evidence.ts";
import { tally } from "./tally.ts";
import type { Workload } from "./workload.ts";

const WORKSPACES = ["chaos", "limited"];
/** Its first run reaches its cap. What a person asks still runs. */
const CAPPED = "limited";
/** Every so many notices, the sink refuses the first attempt. */
const REFUSES_EVERY = 5;

/** Gives the workspaces a webhook and a cap, and returns the checks of the budget, the notifier and the roster. */
export async function watchReactions(workload: Workload): Promise<Record<string, Check>> {
  const secrets = new Map<string, string>();
  const [tried, forged] = [new Set<string>(), new Set<string>()];
  /** By webhook-id, as a receiver would keep them. */
  const taken = new Map<string, any>();
  const server = createServer((request, response) => {
    const take = (body: string) => {
      const id = String(request.headers["webhook-id"]);
      if (!tried.has(id) && tried.add(id).size % REFUSES_EVERY === 0) return response.writeHead(503).end();
      try {
        taken.set(id, new Webhook(secrets.get(request.url!.slice(1))!).verify(body, request.headers as {}));
      } catch {
        forged.add(id);
      }
      return response.end();
    };
    // A notifier may be killed in the middle of its request.
    text(request).then(take, () => {});
  });
  server.on("connection", (socket) => socket.unref()).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");

  for (const workspace of WORKSPACES) {
    const notify = [{ webhook: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${workspace}` }];
    const settings = { notify, defaults: { monthly_budget_cents: workspace === CAPPED ? 1e-4 : 0 } };
    const params = { workspace };
    await workload.ask(async (api) => {
      await api.call("PUT /v1/workspaces/{workspace}/config", { params, body: { settings } });
      const { secret } = await api.call("POST /v1/workspaces/{workspace}/webhook-secret", { params, body: {} });
      secrets.set(workspace, secret);
    });
  }

  return {
    ...budgetChecks,
    async *"every chain and incident gives one signed notice"(evidence) {
      const due = WORKSPACES.flatMap((workspace) => [
        ...publishedIn(evidence, workspace, "MessageReceived").flatMap(({ closes }) => closes?.runId ?? []),
        ...publishedIn(evidence, workspace, "BudgetThresholdCrossed").map(({ incidentId }) => incidentId),
      ]);
      const told = () =>
        tally(
          [...taken.values()].flatMap(({ type, data }) =>
            type === "ApprovalRequested" ? [] : (data.incident?.incidentId ?? data.runId),
          ),
        );
      await becomesTrueWithin(45_000, () => told().size >= due.length);
      const counts = told();
      for (const id of due) if (counts.get(id) !== 1) yield `${id} has ${counts.get(id) ?? 0}`;
      for (const id of forged) yield `${id} has a wrong signature`;
    },

    async *"the roster shows no run under way"() {
      for (const workspace of WORKSPACES) {
        for (const { name, open } of await rosterOf(workload, workspace))
          if (Object.values(open).some(Boolean)) yield `${name} of ${workspace} has ${JSON.stringify(open)}`;
      }
    },
  };
}

const budgetChecks: Record<string, Check> = {
  async *"every run is charged once"(evidence) {
    for (const workspace of WORKSPACES) {
      const costs = publishedIn(evidence, workspace, "AgentRunCompleted").map(({ own }) => own.costCents);
      const [runs, cents] = [costs.filter((cost) => cost !== 0).length, sum(costs)];
      const request = { params: { workspace }, query: { months: 2 } };
      const { months } = await evidence.workload.ask((api) =>
        api.call("GET /v1/workspaces/{workspace}/budget", request),
      );
      const agents = months.flatMap((month) => month.agents);
      const [chargedRuns, charged] = [sum(agents.map((each) => each.runs)), sum(agents.map((each) => each.spentCents))];
      if (runs > 0 && cents === 0) yield `the runs of ${workspace} have no price, which proves nothing`;
      if (chargedRuns !== runs || Math.abs(charged - cents) > runs * 1e-6)
        yield `${runs} runs of ${workspace} cost ${cents} cents, and ${chargedRuns} were charged ${charged}`;
    }
  },

  async *"a cap gives one incident for each level, and pauses its agent"(evidence) {
    if (!publishedIn(evidence, CAPPED, "AgentRunCompleted").some(({ own }) => own.costCents > 0)) return;
    const levels = publishedIn(evidence, CAPPED, "BudgetThresholdCrossed").map(({ level }) => level);
    if (levels.join() !== "soft,hard") yield `the incidents are [${levels.join()}]`;
    const [agent] = await rosterOf(evidence.workload, CAPPED);
    if (agent?.status !== "paused") yield `the agent is ${agent?.status}`;
  },
};

function publishedIn({ published }: Evidence, workspace: string, type: string): any[] {
  return published.filter((event) => event.workspace === workspace && event.type === type).map(({ data }) => data);
}

async function rosterOf(workload: Workload, workspace: string) {
  return (await workload.ask((api) => api.call("GET /v1/workspaces/{workspace}/agents", { params: { workspace } })))
    .agents;
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}

import type { Platform } from "../../../../infra/platform.ts";
import { pauseByHand, resumeByHand, type Standing, standingEntity } from "../../../../machines/agent/standing.ts";
import { capOf } from "../../../../machines/budget/caps.ts";
import { ledgerEntity, ledgerId, spentCents } from "../../../../machines/budget/ledger.ts";
import { monthOf } from "../../../../machines/budget/month.ts";
import { findAgent, layerFor, settingsInEffect } from "../../../../machines/workspace/agents.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { agentRoutes, AgentStanding, RosterEntry } from "../../../../schemas/api/agents.ts";
import type { NewStandingEvent } from "../../../../schemas/events/standing.ts";
import { queryReadModels } from "../queries/read-models.ts";
import { describeStanding, readRoster, watchRoster } from "../queries/roster.ts";
import type { Handlers } from "./handler.ts";

/** Matches no model's profile. */
const NO_MODEL = "none/chosen";

export const agentHandlers: Handlers<keyof typeof agentRoutes> = {
  "GET /v1/workspaces/{workspace}/agents": async ({ params }, { platform }) => ({
    agents: await currentRoster(platform, params.workspace),
  }),

  async "GET /v1/workspaces/{workspace}/presence"({ params: { workspace } }, { platform, signal }) {
    await currentRoster(platform, workspace);
    return async (emit) => {
      for await (const agents of watchRoster(platform, workspace, signal)) await emit({ agents }, { resumable: false });
    };
  },

  async "GET /v1/workspaces/{workspace}/agents/{agent}"({ params: { workspace, agent: name } }, { platform }) {
    const { settings } = await platform.entities.load(workspaceEntity, workspace);
    const layer = layerFor(settings, findAgent(workspace, settings, name));
    const roster = await currentRoster(platform, workspace, [name]);
    const ledger = await platform.entities.load(ledgerEntity, ledgerId(workspace, monthOf(new Date().toISOString())));
    return {
      ...(roster.find((entry) => entry.name === name) as RosterEntry),
      budget: { spentCents: spentCents(ledger, name), cap: capOf(settings, name) ?? null },
      settings: { ...settingsInEffect(settings, layer, layer.model ?? NO_MODEL), model: layer.model },
      chosen: Object.keys(layer),
    };
  },

  "POST /v1/workspaces/{workspace}/agents/{agent}/pause": ({ params, body: { by, reason, gate } }, { platform }) =>
    changeStanding(platform, params, (now) =>
      pauseByHand(now, params.agent, { gate, reason: `Paused by ${by}${reason ? `: ${reason}` : "."}` }),
    ),

  "POST /v1/workspaces/{workspace}/agents/{agent}/resume": ({ params, body }, { platform }) =>
    changeStanding(platform, params, (now) => resumeByHand(now, body.by)),
};

function currentRoster(platform: Platform, workspace: string, also?: string[]): Promise<RosterEntry[]> {
  return queryReadModels(platform, () => readRoster(platform, workspace, also), "presence-roster");
}

async function changeStanding(
  { entities }: Platform,
  { workspace, agent: name }: { workspace: string; agent: string },
  decide: (standing: Standing) => NewStandingEvent[],
): Promise<AgentStanding> {
  const agent = findAgent(workspace, (await entities.load(workspaceEntity, workspace)).settings, name);
  const origin = { workspace, correlationId: agent.id };
  return describeStanding(agent, await entities.update(standingEntity, agent.id, origin, decide));
}

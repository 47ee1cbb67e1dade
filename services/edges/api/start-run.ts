import { hostname } from "node:os";
import { becomesTrueWithin } from "../../../infra/async/pause.ts";
import { newId } from "../../../infra/new-id.ts";
import type { Platform } from "../../../infra/platform.ts";
import { deriveId } from "../../../machines/derive-id.ts";
import { runSummaryEntity } from "../../../machines/run/report.ts";
import { hasEnded } from "../../../machines/run/run-log.ts";
import { postMessage } from "../../../machines/space/post.ts";
import { currentChain, spaceEntity } from "../../../machines/space/space.ts";
import { checkCostCap, findAgent, layerFor, settingsInEffect } from "../../../machines/workspace/agents.ts";
import { applySettings, workspaceEntity } from "../../../machines/workspace/workspace.ts";
import type { StartedRun, StartRun } from "../../../schemas/api/runs.ts";
import { StintError } from "../../../schemas/errors.ts";
import type { WorkOrder } from "../../../schemas/events/space.ts";
import type { Agent, RunTerms } from "../../../schemas/run.ts";

const CLOSING_MS = 1000;

export interface Accepted {
  outcome: StartedRun["outcome"];
  runId: string;
  spaceId: string;
  /** The order that the prompt became, or that it steers. Absent when the run had ended before. */
  order?: WorkOrder;
}

/** Settles a request's agent and settings, so that a wrong one is refused before anything is stored. */
export async function startRun(platform: Platform, request: StartRun): Promise<Accepted> {
  const { entities, models } = platform;
  const { workspace, workspaceSettings: sent } = request;
  const origin = { workspace, correlationId: workspace };
  const { settings: all } = await entities.update(workspaceEntity, workspace, origin, (now) =>
    sent ? applySettings(now, sent) : [],
  );
  const agent = findAgent(workspace, all, request.agent);
  const layer = layerFor(all, agent, request.settings);
  const settings = settingsInEffect(all, layer, await models.choose(layer.model, request.credentials));
  const priced = await models.isPriced(settings, request.credentials);
  checkCostCap(settings, priced);
  return post(platform, request, agent, { settings, priced, publishSteps: all.publish_steps ?? false });
}

type Message = Pick<StartRun, "workspace" | "prompt" | "runId" | "spaceId" | "credentials" | "author"> & {
  folder?: string;
  messageId?: string;
};

/** Stores a message for an agent. Once this resolves the work is accepted, whatever crashes next. */
export async function post(platform: Platform, message: Message, agent: Agent, terms: RunTerms): Promise<Accepted> {
  const { entities, credentials, store } = platform;
  const keyId = newId("key");
  const { workspace, prompt: text, folder, runId = newId("run"), messageId = newId("msg") } = message;
  const earlier = message.runId && (await entities.load(runSummaryEntity, runId)).log;
  if (earlier && earlier.workspace !== workspace) {
    throw new StintError("conflict", "run_id_taken", `The run id ${runId} is taken. Choose another.`);
  }
  if (earlier) return { outcome: "existed", runId, spaceId: earlier.spaceId };

  const spaceId = message.spaceId ?? deriveId("space", runId);
  if (message.spaceId) await letEndedWorkClose(platform, spaceId, agent);
  const credentialRef = await store.outages.waitOut(() => credentials.keepCaller(keyId, message.credentials ?? {}));

  let order: WorkOrder | undefined;
  try {
    const space = await entities.update(spaceEntity, spaceId, { workspace, correlationId: runId }, (now) =>
      postMessage(now, {
        message: { messageId, spaceId, author: { kind: "person", name: message.author ?? "user" }, text },
        at: new Date().toISOString(),
        workspace,
        place: folder && !message.spaceId ? { kind: "inPlace", path: folder, host: hostname() } : undefined,
        to: { runId, agent, terms: { ...terms, credentialRef } },
      }),
    );
    const work = space.work[agent.id];
    order = work?.order;
    if (work && work.order.runId !== runId) return { outcome: "steered", runId: currentChain(work), spaceId, order };
    return { outcome: order?.wake.messageId === messageId ? "started" : "existed", runId, spaceId, order };
  } finally {
    if (credentialRef && order?.terms.credentialRef !== credentialRef) await credentials.forgetCaller(credentialRef);
  }
}

/** A caller who has just seen a run end must get a new run, though its space may need a moment longer to know. */
async function letEndedWorkClose({ entities }: Platform, spaceId: string, agent: Agent): Promise<void> {
  await becomesTrueWithin(CLOSING_MS, async () => {
    const work = (await entities.load(spaceEntity, spaceId)).work[agent.id];
    const log = work && (await entities.load(runSummaryEntity, currentChain(work))).log;
    return !log || !hasEnded(log);
  });
}

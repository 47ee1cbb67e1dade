import { becomesTrueWithin } from "../../../../infra/async/pause.ts";
import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { deriveId } from "../../../../machines/derive-id.ts";
import { runSummaryEntity } from "../../../../machines/run/report.ts";
import { hasEnded } from "../../../../machines/run/run-log.ts";
import { parseCommand } from "../../../../machines/space/commands.ts";
import { mentionsIn } from "../../../../machines/space/mentions.ts";
import { goalIdOf, goalOf, type Post } from "../../../../machines/space/post.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import { currentChain, openOrders, type Space, takerOf } from "../../../../machines/space/state.ts";
import type { StartRun } from "../../../../schemas/api/runs.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { WorkOrder } from "../../../../schemas/events/space.ts";
import type { Ask } from "../../../../schemas/events/work.ts";
import { resolveOrder } from "../../../common/orders.ts";
import { openSpace, syncWorkspace } from "./open-space.ts";
import { runSpaceCommand } from "./space-commands.ts";
import { storePost } from "./store-post.ts";

const CLOSING_MS = 1000;

interface Reached {
  outcome: "started" | "queued" | "steered" | "existed";
  runId: string;
  /** What the message became, or what it steers. It is absent when the run has ended already. */
  order?: WorkOrder;
  steeringId?: string;
}

export type Accepted = { spaceId: string } & (
  | { outcome: "command"; text: string }
  | { outcome: "goal"; goalId: string; runId: string; order?: WorkOrder }
  | Reached
);

/**
 * Takes a person's message: a command, or work for agents. What is wrong with it is refused before anything is
 * stored, and once this resolves the work is accepted, whatever crashes next.
 */
export async function sendMessage(platform: Platform, request: StartRun): Promise<Accepted> {
  const { entities } = platform;
  const { runId = newId("run"), author = "user", git, settings } = request;
  const earlier = request.runId && (await findEarlier(platform, runId, request.workspace));
  if (earlier) return earlier;

  const command = parseCommand(request.prompt);
  const spaceId = request.spaceId ?? deriveId("space", runId);
  const workspace = await syncWorkspace(platform, request);
  const before = request.spaceId ? await entities.load(spaceEntity, spaceId) : spaceEntity.initial;
  const open = (): Promise<Post["created"]> =>
    openSpace(platform, { ...request, spaceId }, workspace, request.spaceId ? before : undefined);
  if (command.kind === "compact" || command.kind === "todo" || !command.text) {
    return {
      outcome: "command",
      spaceId,
      text: await runSpaceCommand(platform, command, { ...request, spaceId }, await open()),
    };
  }

  const { text } = command;
  const messageId = deriveId("msg", runId);
  const mentioned = mentionsIn(text, Object.keys(workspace.settings.agents ?? {}));
  const [agent = before.defaultAgent, ...others] = new Set([...(request.agent ? [request.agent] : []), ...mentioned]);
  const mode = command.kind === "plan" ? "plan" : (request.mode ?? before.mode);
  const wake = { reason: "userMessage", messageId } as const;
  const ask: Ask = {
    runId,
    agent,
    task: text,
    wake,
    askedBy: author,
    steers: true,
    automatic: false,
    mode,
    settings,
    git,
  };
  const caller = request.credentials ?? {};
  const order = await resolveOrder(platform, {
    workspace: request.workspace,
    settings: workspace.settings,
    ask,
    mode,
    caller,
  });
  const goal = command.kind === "goal" || command.kind === "loop" ? goalOf(command, ask, order, spaceId) : undefined;
  if (request.spaceId) await letEndedWorkClose(platform, spaceId, order);

  const message = {
    messageId,
    spaceId,
    author: { kind: "person", name: author },
    text: goal ? request.prompt : text,
  } as const;
  const asks = others.map((other) => ({ ...ask, agent: other, runId: deriveId("run", messageId, other) }));
  const post = {
    workspace: request.workspace,
    created: await open(),
    message,
    order,
    asks,
    goal,
    at: new Date().toISOString(),
  };
  const space = await storePost(platform, post, request);
  return goal
    ? { outcome: "goal", spaceId, goalId: goal.goalId, runId, order }
    : { spaceId, ...outcomeOf(space, order) };
}

export async function findEarlier(
  { entities }: Platform,
  runId: string,
  workspace: string,
): Promise<Accepted | undefined> {
  const { log } = await entities.load(runSummaryEntity, runId);
  if (log && log.workspace !== workspace)
    throw new StintError("conflict", "run_id_taken", `The run id ${runId} is taken. Choose another.`);
  if (!log) return undefined;
  const { spaceId, wake } = log;
  // Whoever asks for a goal again must get the goal, and not only its first segment.
  if (wake.goalId === goalIdOf(runId)) return { outcome: "goal", goalId: wake.goalId, runId, spaceId };
  return { outcome: "existed", runId, spaceId };
}

export function outcomeOf(space: Space, { runId, agent }: WorkOrder): Reached {
  const work = space.work[agent.id];
  if (work?.steering.some((each) => each.runId === runId))
    return { outcome: "steered", runId: currentChain(work), order: work.order, steeringId: runId };
  const order = openOrders(space).find((each) => each.runId === runId);
  if (order) return { outcome: order === work?.order ? "started" : "queued", runId, order };
  // A request that is repeated may have been steering, which has no run of its own.
  return { outcome: "existed", runId: takerOf(space, runId)?.runId ?? runId };
}

/** A caller who has just seen a run end must get a new run, though its space may need a moment longer to know. */
async function letEndedWorkClose({ entities }: Platform, spaceId: string, { agent }: WorkOrder): Promise<void> {
  await becomesTrueWithin(CLOSING_MS, async () => {
    const work = (await entities.load(spaceEntity, spaceId)).work[agent.id];
    const log = work && (await entities.load(runSummaryEntity, currentChain(work))).log;
    return !log || !hasEnded(log);
  });
}

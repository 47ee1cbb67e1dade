import { hostname } from "node:os";
import { newId } from "../../../../infra/new-id.ts";
import type { Platform } from "../../../../infra/platform.ts";
import { forkWorktree } from "../../../../infra/worktrees/fork.ts";
import { deriveId } from "../../../../machines/derive-id.ts";
import { checkForkable, filesToFork, settingsToFork } from "../../../../machines/replay/fork.ts";
import { requestIn } from "../../../../machines/run/context.ts";
import { firstRunIdOf } from "../../../../machines/run/continuation.ts";
import { checkUsable } from "../../../../machines/space/dispatch.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { ForkRun } from "../../../../schemas/api/replay.ts";
import type { MessageOutcome } from "../../../../schemas/api/runs.ts";
import type { Ask } from "../../../../schemas/events/work.ts";
import { resolveOrder } from "../../../common/orders.ts";
import { spaceFolder } from "../../../common/places.ts";
import { findEarlier, outcomeOf } from "../actions/send-message.ts";
import { storePost } from "../actions/store-post.ts";
import { describeStart } from "../queries/describe-start.ts";
import { openReplay } from "./replays.ts";

/** Starts a fork in a space of its own. The files are ready before this resolves, and its worker takes the conversation. */
export async function forkRun(platform: Platform, originalId: string, fork: ForkRun): Promise<MessageOutcome> {
  const { entities, home } = platform;
  const { turn, prompt, git, runId = newId("run"), author = "user" } = fork;
  const moment = await (await openReplay(platform, originalId, turn)).replay.moment(turn);
  const original = requestIn(moment.after.run.context);
  const { workspace, mode } = original;
  const earlier = fork.runId && (await findEarlier(platform, runId, workspace));
  if (earlier) return describeStart(platform, workspace, earlier);
  checkForkable(original);
  const files = filesToFork(moment, turn, prompt);
  const space = await entities.load(spaceEntity, original.spaceId);
  checkUsable(space, original.spaceId);

  const [spaceId, messageId] = [deriveId("space", runId), deriveId("msg", runId)];
  const ask: Ask = {
    runId,
    agent: original.agent.name,
    // The fork's own conversation is the original's. This is what its continuations are given.
    task: prompt ? `${original.task}\n\n${prompt}` : original.task,
    wake: { reason: "userMessage", messageId },
    askedBy: author,
    steers: false,
    automatic: false,
    settings: settingsToFork(original, fork.model),
    git,
  };
  const { settings } = await entities.load(workspaceEntity, workspace);
  const order = await resolveOrder(platform, { workspace, settings, ask, mode, caller: fork.credentials ?? {} });
  order.terms.forkOf = { runId: firstRunIdOf(original), turn, prompt };

  const place = { ...original.place, host: hostname(), path: spaceFolder(home, spaceId) };
  await forkWorktree(original.place.path, files, place.path);
  const title = `Fork of ${order.terms.forkOf.runId} at turn ${turn}`.slice(0, 200);
  const { guardrails, checker } = space;
  const post = {
    workspace,
    created: { type: "space.created", data: { workspace, place, title, guardrails, checker } },
    message: { messageId, spaceId, author: { kind: "person", name: author }, text: ask.task },
    at: new Date().toISOString(),
  } as const;
  const stored = await storePost(platform, { ...post, order, asks: [] }, fork);
  return describeStart(platform, workspace, { spaceId, ...outcomeOf(stored, order) });
}

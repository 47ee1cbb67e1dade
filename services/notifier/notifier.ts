import { gathering } from "../../infra/async/gather.ts";
import { Pace } from "../../infra/async/pace.ts";
import type { Service } from "../../infra/async/service.ts";
import { startReactor } from "../../infra/nats/reactor.ts";
import type { Platform } from "../../infra/platform.ts";
import { afterAttempt, awaits, deliveryEntity, deliveryId, request } from "../../machines/notices/delivery.ts";
import { noticeOf } from "../../machines/notices/notice.ts";
import { refOf, takes } from "../../machines/notices/sinks.ts";
import { workspaceEntity } from "../../machines/workspace/workspace.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { Notice } from "../../schemas/events/delivery.ts";
import { entityOf, type PublicEvent } from "../../schemas/events/public.ts";
import type { Sink } from "../../schemas/settings/notify.ts";
import { postNotice } from "./post.ts";
import { Turnstile } from "./turnstile.ts";

/** Leaves room for the sinks that work while a hundred others hang. */
const CAPACITY = 1024;
/** Slack takes one message a second, with short bursts, and may drop what comes faster. */
const SLACK_INTERVAL_MS = 1000;
const REMOVED = { error: "The sink is no longer in the workspace's settings.", isFinal: true };

/** Sends each notice to its workspace's sinks. Every sink has its own delivery, with its own retries. */
export function startNotifier(platform: Platform): Promise<Service> {
  const { entities } = platform;
  const turnstile = new Turnstile();
  const slackPaces = new Map<string, Pace>();
  const sinksOf = async (workspace: string): Promise<Sink[]> =>
    (await entities.load(workspaceEntity, workspace)).settings.notify ?? [];
  const sinksTogether = gathering<string, Sink[]>(([workspace]) => sinksOf(workspace));

  async function requestDeliveries(event: PublicEvent<Notice["type"]>, origin: Origin): Promise<void> {
    const { id, time: at, workspace } = event;
    const notice = noticeOf(event, { id, at, workspace, entity: entityOf(event) });
    if (!notice) return;
    const sinks = (await sinksTogether(workspace, workspace)).filter((sink) => takes(sink, notice));
    await Promise.all(
      sinks
        .map((sink) => refOf(workspace, sink))
        .map((ref) =>
          entities.update(deliveryEntity, deliveryId({ ...notice, ...ref }), origin, (now) =>
            request(now, ref, notice),
          ),
        ),
    );
  }

  function paceOf(sinkId: string): Pace {
    return slackPaces.getOrInsertComputed(sinkId, () => new Pace(SLACK_INTERVAL_MS));
  }

  async function attempt(id: string, dueAt: string | undefined, origin: Origin): Promise<void> {
    const { workspace } = origin;
    const [sending, sinks] = await Promise.all([entities.load(deliveryEntity, id), sinksOf(workspace)]);
    if (!awaits(sending, dueAt)) return;
    const sink = sinks.find((each) => refOf(workspace, each).sinkId === sending.delivery.sinkId);
    if (sink && "slack" in sink) await paceOf(sending.delivery.sinkId).nextRound();
    const failure = sink ? await postNotice(platform, sink, sending.notice) : REMOVED;
    await entities.update(deliveryEntity, id, origin, (now) =>
      awaits(now, dueAt) ? afterAttempt(now.delivery, failure, Date.now()) : [],
    );
  }

  return startReactor(
    "notifier",
    { ...platform, capacity: CAPACITY },
    {
      MessageReceived: requestDeliveries,
      ApprovalRequested: requestDeliveries,
      BudgetThresholdCrossed: requestDeliveries,
      "delivery.requested": ({ subject, data }, origin) =>
        turnstile.pass(data.sinkId, () => attempt(subject, undefined, origin)),
      "timer.fired": async ({ entitykind, subject, data }, origin) =>
        entitykind === "delivery"
          ? turnstile.pass(data.timerId, () => attempt(subject, data.dueAt, origin))
          : undefined,
    },
  );
}

import { expect, vi } from "vitest";
import { queueDepths } from "../../../infra/nats/lag.ts";
import { eventSubject } from "../../../schemas/events/public.ts";
import type { TestStint } from "../../support/stint.ts";
import { soon } from "../../support/waiting.ts";

export async function dataOf(stint: TestStint, workspace: string, wanted: string) {
  return (await stint.published(workspace)).filter(({ type }) => type === wanted).map(({ data }) => data);
}

export async function monthOf(stint: TestStint, workspace: string, month?: string) {
  const request = { params: { workspace }, query: { month } };
  return (await stint.client.call("GET /v1/workspaces/{workspace}/budget", request)).months[0]!;
}

/** Publishes all of a workspace's events again, last first, as no duplicate window would let the relay do. */
export async function repeatEvents(stint: TestStint, workspace: string) {
  for (const event of (await stint.published(workspace)).reverse())
    await stint.platform.store.client.publish(eventSubject(workspace, event.type), JSON.stringify(event));
}

/** Waits until a service has dealt with every event that is published. */
export function caughtUp({ platform }: TestStint, name: string) {
  return vi.waitFor(async () => {
    const depths = await queueDepths(platform.store);
    expect(depths.find(({ service }) => service === name)).toMatchObject({ waiting: 0, held: 0 });
  }, soon);
}

import type { Commit } from "../../infra/journal/commit.ts";
import { FORMAT_VERSION } from "../../schemas/commit.ts";
import { type CloudEvent, publishedPart, specOf } from "../../schemas/events/public.ts";

/** An event that only a later release knows may be public, so its commit is parked instead of passed over. */
export function mayBePublished(kind: string, type: string, publishSteps: boolean): boolean {
  const spec = specOf(kind, type);
  return !spec || (spec.published !== undefined && (publishSteps || !spec.step));
}

export function cloudEventsOf({ entity, origin, events, restates }: Commit): CloudEvent[] {
  if (restates) return [];
  return events
    .filter(({ type }) => mayBePublished(entity.kind, type, origin.publishSteps ?? false))
    .map(({ id, type, at, data }) => ({
      specversion: "1.0",
      id,
      source: `/stint/${origin.workspace}/${entity.kind}/${entity.id}`,
      type,
      subject: entity.id,
      time: at,
      datacontenttype: "application/json",
      workspace: origin.workspace,
      entitykind: entity.kind,
      schemaversion: FORMAT_VERSION,
      correlationid: origin.correlationId,
      causationid: origin.causationId,
      actor: origin.actor,
      data: publishedPart(entity.kind, type, data),
    }));
}

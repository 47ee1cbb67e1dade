import { z } from "zod";
import { compiled } from "../compiled.ts";
import { Name, Timestamp } from "../names.ts";
import type { Catalogue, EventSpec } from "./catalogue.ts";
import { type Catalogues, catalogues, type EntityKind, type EntityRef } from "./entities.ts";

export const EVENTS_STREAM = "STINT_EVENTS";

export function eventSubject(workspace: string, type: string): string {
  return `stint.events.${workspace}.${type}`;
}

/** A CloudEvents 1.0 document, as it stands in the public stream. */
export const CloudEvent = z.object({
  specversion: z.literal("1.0"),
  id: z.string().describe("The same on every delivery."),
  source: z.string().describe("The entity, as /stint/<workspace>/<kind>/<id>."),
  type: z.string(),
  subject: z.string().describe("The entity's id."),
  time: Timestamp,
  datacontenttype: z.literal("application/json"),
  workspace: Name,
  entitykind: z.string(),
  schemaversion: z.int(),
  correlationid: z.string().describe("Shared by all events of one piece of work: its root run's id."),
  causationid: z.string().optional().describe("The event that this one reacts to."),
  actor: z.string().optional().describe("The user whose request made this event. Absent for Stint's own."),
  data: z.unknown(),
});
export type CloudEvent = z.infer<typeof CloudEvent>;

type PublishedBy<Events extends Catalogue> = {
  [Type in keyof Events & string]: Events[Type] extends { published: infer Data extends z.ZodType }
    ? Omit<CloudEvent, "type" | "data"> & { type: Type; data: z.output<Data> }
    : never;
}[keyof Events & string];

type AnyPublicEvent = { [Kind in EntityKind]: PublishedBy<Catalogues[Kind]> }[EntityKind];
export type PublicType = AnyPublicEvent["type"];
export type PublicEvent<Type extends PublicType = PublicType> = Extract<AnyPublicEvent, { type: Type }>;

export function specOf(kind: string, type: string): EventSpec | undefined {
  return (catalogues as Record<string, Catalogue | undefined>)[kind]?.[type];
}

/** What other services get of an event's data. */
export function publishedPart(kind: string, type: string, data: unknown): unknown {
  const published = specOf(kind, type)?.published;
  if (!published) throw new Error(`This version of Stint knows no public event ${type}. Upgrade it.`);
  return compiled(published).parse(data);
}

export function parsePublicEvent(json: unknown): PublicEvent {
  const event = compiled(CloudEvent).parse(json);
  return { ...event, data: publishedPart(event.entitykind, event.type, event.data) } as PublicEvent;
}

export function entityOf(event: CloudEvent): EntityRef {
  return { kind: event.entitykind as EntityKind, id: event.subject };
}

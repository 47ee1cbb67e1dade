import type { z } from "zod";

export interface EventSpec {
  description: string;
  data: z.ZodType;
  /**
   * The shape that other services get. It is parsed from `data`, which drops whatever it does not name.
   * Without it the event stays in the journal.
   */
  published?: z.ZodType;
  /** A turn or tool step, published only under `publish_steps`. */
  step?: true;
}

/** The events of one kind of entity, by type. Stored events are permanent: every shape ever written must still parse. */
export type Catalogue = Record<string, EventSpec>;

/** An event that has been decided but not yet recorded. */
export type EventOf<Events extends Catalogue> = {
  [Type in keyof Events & string]: { type: Type; data: z.output<Events[Type]["data"]> };
}[keyof Events & string];

export type Dated<Event> = Event & { at: string };

/** Describes an event that is published as it is stored. */
export function fact<Data extends z.ZodType>(
  description: string,
  data: Data,
): { description: string; data: Data; published: Data } {
  return { description, data, published: data };
}

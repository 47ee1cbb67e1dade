import type { Platform } from "../../infra/platform.ts";
import type { EntityKind, StoredEvent } from "../../schemas/events/entities.ts";
import { type CloudEvent, entityOf } from "../../schemas/events/public.ts";

type Stored<Type> = Extract<StoredEvent<EntityKind>, { type: Type }>;

/** A public event as the journal has it. That reads the entity's history, so ask only for one whose text was cut. */
export async function wholeEvent<Type extends string>(
  { journal }: Platform,
  event: CloudEvent & { type: Type },
): Promise<Stored<Type>> {
  for await (const { events } of journal.read(entityOf(event))) {
    const whole = events.find(({ id }) => id === event.id);
    if (whole) return whole as Stored<Type>;
  }
  throw new Error(`The journal of ${event.source} has no event ${event.id}.`);
}

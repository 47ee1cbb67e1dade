import { JetStreamApiError, PubHeaders } from "@nats-io/jetstream";
import { headers, type MsgHdrs } from "@nats-io/transport-node";
import { becomesTrueWithin } from "../../infra/async/pause.ts";
import type { Store } from "../../infra/nats/store.ts";
import { type CloudEvent, eventSubject } from "../../schemas/events/public.ts";

const DUPLICATE_IN_FLIGHT = 10158;
const IN_FLIGHT_MS = 5000;

/**
 * Resolves once the event is stored. A cluster calls it a duplicate as soon as another attempt is proposed, though
 * that one may yet be lost with its leader: 2.10 then gives the sequence 0, and later versions an error.
 */
export async function publish(store: Store, event: CloudEvent): Promise<void> {
  const subject = eventSubject(event.workspace, event.type);
  const body = JSON.stringify(event);
  const isStored = async (id?: MsgHdrs): Promise<boolean> => {
    try {
      return (await store.outages.waitOut(() => store.requests.publish(subject, body, id))) > 0;
    } catch (error) {
      if (error instanceof JetStreamApiError && error.code === DUPLICATE_IN_FLIGHT) return false;
      throw error;
    }
  };
  const withId = headers();
  withId.set(PubHeaders.MsgIdHdr, event.id);
  if (await isStored(withId)) return;
  // The id of a lost proposal can stay blocked for the whole duplicate window. Twice is better than that late.
  if (!(await becomesTrueWithin(IN_FLIGHT_MS, () => isStored(withId)))) await isStored();
}

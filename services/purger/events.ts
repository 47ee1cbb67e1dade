import { scanStream } from "../../infra/nats/scan.ts";
import type { Platform } from "../../infra/platform.ts";
import { EVENTS_STREAM, eventSubject, type PublicEvent, type PublicType } from "../../schemas/events/public.ts";

/** A workspace's public events so far: those of one type, or all. */
export async function* eventsOf<Type extends PublicType>(
  { store }: Platform,
  workspace: string,
  type?: Type,
): AsyncGenerator<PublicEvent<Type> & { seq: number }> {
  const from = { stream: EVENTS_STREAM, subject: eventSubject(workspace, type ?? ">"), afterSeq: 0 };
  for await (const message of scanStream(store, from)) yield { ...message.json<PublicEvent<Type>>(), seq: message.seq };
}

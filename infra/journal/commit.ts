import { type CommitBody, CommitMessage, CommitBody as Body, type Origin } from "../../schemas/commit.ts";
import { compiled } from "../../schemas/compiled.ts";
import type { Dated } from "../../schemas/events/catalogue.ts";
import type { EntityKind, EntityRef, NewEvent, StoredEvent } from "../../schemas/events/entities.ts";
import { specOf } from "../../schemas/events/public.ts";
import type { Blobs } from "../nats/blobs.ts";
import { nameOf } from "./address.ts";
import { MAX_MESSAGE_BYTES, pack, unpack } from "./pack.ts";

export interface Commit<Kind extends EntityKind = EntityKind> {
  entity: EntityRef<Kind>;
  seq: number;
  origin: Origin;
  events: StoredEvent<Kind>[];
  /** A reader starts afresh at a commit that has this. */
  restates?: CommitBody["restates"];
}

/** Checks events before they are folded or stored, so that what is written can always be read. */
export function stamp<Kind extends EntityKind>(kind: Kind, events: readonly NewEvent<Kind>[]): Dated<NewEvent<Kind>>[] {
  const at = new Date().toISOString();
  return events.map(({ type, data }) => ({ type, at, data: parseData(kind, type, data) }) as Dated<NewEvent<Kind>>);
}

export interface Encoded {
  /** The message. */
  bytes: Uint8Array;
  /** Of the whole commit as JSON, which may be in a blob. */
  size: number;
}

export async function encodeCommit(entity: EntityRef, body: CommitBody, blobs: Blobs): Promise<Encoded> {
  const json = Buffer.from(JSON.stringify(body));
  if (json.length <= MAX_MESSAGE_BYTES) return { bytes: pack(json), size: json.length };
  const blob = await blobs.put(nameOf(entity), json);
  const message: CommitMessage = { v: body.v, id: body.id, after: body.after, blob };
  return { bytes: pack(JSON.stringify(message)), size: json.length };
}

export async function bodyOf(message: CommitMessage, blobs: Blobs): Promise<CommitBody> {
  if (!("blob" in message)) return message;
  return Body.parse(JSON.parse(new TextDecoder().decode(await blobs.get(message.blob))));
}

export function parseMessage(message: { data: Uint8Array }): CommitMessage {
  return compiled(CommitMessage).parse(JSON.parse(unpack(message.data)));
}

/** Without `check`, the events must have been stamped by this process. */
export function commitOf<Kind extends EntityKind>(
  entity: EntityRef<Kind>,
  seq: number,
  body: CommitBody,
  { check } = { check: true },
): Commit<Kind> {
  const { id, workspace, correlationId, causationId, actor, publishSteps, restates } = body;
  const events = body.events.map(
    ({ type, at, data }, index) =>
      ({
        id: restates?.[index]?.id ?? `${id}-${index}`,
        type,
        at,
        data: check ? parseData(entity.kind, type, data) : data,
      }) as StoredEvent<Kind>,
  );
  return { entity, seq, origin: { workspace, correlationId, causationId, actor, publishSteps }, events, restates };
}

export function parseData(kind: EntityKind, type: string, data: unknown): unknown {
  const spec = specOf(kind, type);
  if (!spec) throw new Error(`This version of Stint knows no ${kind} event ${type}. Upgrade it.`);
  return compiled(spec.data).parse(data);
}

export function isCommitOf<Kind extends EntityKind>(kind: Kind, commit: Commit): commit is Commit<Kind> & Commit {
  return commit.entity.kind === kind;
}

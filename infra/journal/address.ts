import { crc32 } from "node:zlib";
import { compiled } from "../../schemas/compiled.ts";
import type { EntityKind, EntityRef } from "../../schemas/events/entities.ts";
import { Id } from "../../schemas/names.ts";
import { journalStream } from "../nats/store.ts";

export interface Address {
  partition: number;
  stream: string;
  subject: string;
}

export function nameOf({ kind, id }: EntityRef): string {
  return `${kind}.${id}`;
}

export function entityNamed(name: string): EntityRef {
  const [kind, id] = name.split(".");
  return { kind: kind as EntityKind, id: id ?? "" };
}

/** Where an entity's commits are. Stored data depends on this hash: it can never change. */
export function addressOf(entity: EntityRef, partitions: number): Address {
  // An id with a wildcard would read other entities' journals.
  const name = nameOf({ kind: entity.kind, id: compiled(Id).parse(entity.id) });
  const partition = crc32(name) % partitions;
  return { partition, stream: journalStream(partition), subject: subjectOf(partition, name) };
}

export function subjectOf(partition: number, name: string): string {
  return `stint.journal.${partition}.${name}`;
}

export function entityAt(subject: string): EntityRef {
  const [, , , kind, id] = subject.split(".");
  return { kind: kind as EntityKind, id: id ?? "" };
}

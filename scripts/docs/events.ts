import { z } from "zod";
import type { Catalogue } from "../../schemas/events/catalogue.ts";
import { catalogues } from "../../schemas/events/entities.ts";
import { CloudEvent } from "../../schemas/events/public.ts";
import { code, fieldList, type JsonSchema, outputTable, table } from "./markdown.ts";

const kinds = Object.entries<Catalogue>(catalogues);

/** Several kinds of entity share the events of timers, approvals and work. */
const specs = Object.entries(Object.assign({}, ...Object.values(catalogues)) as Catalogue).map(([type, spec]) => ({
  ...spec,
  type,
  kind: kinds.flatMap(([kind, catalogue]) => (type in catalogue ? [kind] : [])).join(", "),
}));

/** A later release may add fields, so a consumer's validator must let unknown ones pass. */
function openSchemaOf(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, {
    override({ jsonSchema }) {
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    },
  });
}

/** The schema of the whole CloudEvents document, for each public type. */
export function eventSchemas(): Map<string, JsonSchema> {
  return new Map(
    specs.flatMap(({ type, description, published: data }) => {
      const event = data && CloudEvent.extend({ type: z.literal(type), data }).meta({ title: type, description });
      return event ? [[type, openSchemaOf(event)] as const] : [];
    }),
  );
}

export const envelopeTable = () => outputTable(z.toJSONSchema(CloudEvent));

export function publicEventTable({ steps }: { steps: boolean }): string {
  const rows = specs.flatMap(({ kind, type, description, published, step = false }) =>
    published && step === steps
      ? [[`[${code(type)}](schemas/events/${type}.json)`, kind, description, fieldList(openSchemaOf(published))]]
      : [],
  );
  return table(["Type", "Entity", "Meaning", "Fields of `data`"], rows);
}

export function journalOnlyTable(): string {
  const rows = specs
    .filter(({ published }) => !published)
    .map((each) => [code(each.type), each.kind, each.description]);
  return table(["Type", "Entity", "Meaning"], rows);
}

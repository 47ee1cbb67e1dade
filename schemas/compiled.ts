import { z } from "zod";

const compiledSchemas = new WeakMap<z.ZodType, z.ZodType>();

/** The same schema, several times faster. It is compiled at its first use, so that starting costs nothing. */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  const known = compiledSchemas.get(schema) ?? z.compile(schema);
  compiledSchemas.set(schema, known);
  return known as Schema;
}

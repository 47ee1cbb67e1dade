import type { z } from "zod";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

export const code = (text: string) => `\`${text}\``;

export function table(head: string[], rows: string[][]): string {
  // Outside a code span, <name> would be taken for an HTML tag.
  const escape = (cell: string) => cell.replace(/`[^`]*`|</g, (found) => (found === "<" ? "\\<" : found));
  const line = (cells: string[]) => `| ${cells.map((cell) => escape(cell).replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

export function fieldsOf(schema: JsonSchema): [string, JsonSchema][] {
  return Object.entries(schema.properties ?? {}) as [string, JsonSchema][];
}

/** The fields' names on one line, with a question mark after each that may be left out. */
export function fieldList(schema: JsonSchema): string {
  return fieldsOf(schema)
    .map(([name]) => code(schema.required?.includes(name) ? name : `${name}?`))
    .join(", ");
}

/** One row for each field. Those of a nested object follow it, as deep as `depth` says. */
export function fieldTable(schema: JsonSchema, heading: string, depth = 0): string {
  const rowsOf = (parent: JsonSchema, prefix: string, levels: number): string[][] =>
    fieldsOf(parent).flatMap(([name, field]) => {
      const fallback = field.default === undefined ? "" : code(JSON.stringify(field.default));
      const whenAbsent = fallback || (parent.required?.includes(name) ? "required" : "");
      const row = [code(prefix + name), typeOf(field), whenAbsent, field.description ?? ""];
      const [inner, step] = innerOf(field);
      return [row, ...(levels > 0 ? rowsOf(inner, `${prefix}${name}${step}.`, levels - 1) : [])];
    });
  return table([heading, "Type", "Default", "Meaning"], rowsOf(schema, "", depth));
}

export function outputTable(schema: JsonSchema): string {
  const rows = fieldsOf(schema).map(([name, field]) => [code(name), typeOf(field), field.description ?? ""]);
  return table(["Field", "Type", "Notes"], rows);
}

/** The schema that holds a field's own fields, and how a path steps into it. */
function innerOf(field: JsonSchema): [JsonSchema, string] {
  if (typeof field.additionalProperties === "object") return [field.additionalProperties, ".NAME"];
  return typeof field.items === "object" ? [field.items as JsonSchema, "[]"] : [field, ""];
}

export function typeOf(schema: JsonSchema): string {
  const choices = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (choices) return choices.map((choice) => code(String(choice))).join(", ");
  const branches = schema.anyOf ?? schema.oneOf;
  if (branches) return [...new Set(branches.map(typeOf))].join(" or ");
  if (schema.type === "array") return `list of ${typeOf(innerOf(schema)[0])}`;
  if (schema.type !== "integer" && schema.type !== "number") return [schema.type ?? "any"].flat().join(" or ");

  const isSet = (bound: unknown) => typeof bound === "number" && Math.abs(bound) < Number.MAX_SAFE_INTEGER;
  const bounds = Object.entries({ ">": schema.exclusiveMinimum, "≥": schema.minimum, "≤": schema.maximum });
  return [schema.type, ...bounds.filter(([, bound]) => isSet(bound)).flat()].join(" ");
}

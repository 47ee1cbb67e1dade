import { z } from "zod";
import type { Route } from "../../schemas/api/route.ts";
import { routes } from "../../schemas/api/routes.ts";
import { RunReport } from "../../schemas/api/runs.ts";
import { StreamItem } from "../../schemas/api/stream.ts";
import { code, fieldList, fieldsOf, fieldTable, type JsonSchema, outputTable, table, typeOf } from "./markdown.ts";

export function routeReference(): string {
  return Object.entries<Route>(routes).flatMap(sectionOf).join("\n\n");
}

function sectionOf([name, { summary, query, body, response, streams }]: [string, Route]): string[] {
  const output = z.toJSONSchema(response);
  const fields = fieldList(output.anyOf?.[0] ?? output);
  const answer = streams ? "Streams server-sent events" : "Answers";
  return [
    `### ${code(name)}`,
    fields ? `${summary} ${answer} with ${fields}.` : summary,
    ...(query ? [fieldTable(z.toJSONSchema(query), "Query")] : []),
    ...(body ? [fieldTable(z.toJSONSchema(body, { io: "input" }), "Body")] : []),
  ];
}

export const reportTable = () => outputTable(z.toJSONSchema(RunReport));

export function streamItemTable(): string {
  const rowOf = (item: JsonSchema) => {
    const { type = {}, runId: _, ...properties } = Object.fromEntries(fieldsOf(item));
    return [typeOf(type), fieldList({ ...item, properties }), item.description ?? ""];
  };
  return table(["`type`", "Fields besides `runId`", "Notes"], (z.toJSONSchema(StreamItem).oneOf ?? []).map(rowOf));
}

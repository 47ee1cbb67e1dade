import { z } from "zod";
import { version } from "../../../../infra/version.ts";
import type { Route } from "../../../../schemas/api/route.ts";
import { routes } from "../../../../schemas/api/routes.ts";
import { Name } from "../../../../schemas/names.ts";

const Failure = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

export function openApiDocument(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [name, route] of Object.entries<Route>(routes)) {
    const [method = "", path = ""] = name.split(" ");
    paths[path] = { ...paths[path], [method.toLowerCase()]: operationOf(route) };
  }
  paths["/v1/hooks/{workspace}/{pipeline}"] = { post: hookOperation() };
  return {
    openapi: "3.1.0",
    info: { title: "Stint", version },
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    paths,
  };
}

/** It stands outside the table of routes, since a signature takes the place of the token. */
function hookOperation(): object {
  const params = z.object({ workspace: Name, pipeline: Name });
  const headers = z.object({
    "webhook-id": z.string(),
    "webhook-timestamp": z.string(),
    "webhook-signature": z.string(),
  });
  const operation = operationOf({
    summary: "Fire a pipeline's webhook trigger, with a Standard Webhooks signature.",
    body: z.unknown(),
    response: z.object({ pipelineRunId: z.string().nullable().describe("Null when the filter let it pass by.") }),
  });
  const parameters = [...parametersOf(params, "path"), ...parametersOf(headers, "header")];
  return { ...operation, parameters, security: [] };
}

function operationOf({ summary, params, query, body, response, streams }: Route): object {
  const content = (schema: z.ZodType, io: "input" | "output", mediaType = "application/json"): object => ({
    content: { [mediaType]: { schema: z.toJSONSchema(schema, { io }) } },
  });
  return {
    summary,
    parameters: [...parametersOf(params, "path"), ...parametersOf(query, "query")],
    requestBody: body && content(body, "input"),
    responses: {
      200: {
        description: "Success.",
        ...content(response, "output", response.type === "file" ? "*/*" : streams && "text/event-stream"),
      },
      default: { description: "A failure, with cause and remedy.", ...content(Failure, "output") },
    },
  };
}

function parametersOf(schema: z.ZodObject | undefined, place: "path" | "header" | "query"): object[] {
  const { properties = {} } = schema ? z.toJSONSchema(schema) : {};
  return Object.entries(properties).map(([name, each]) => ({
    name,
    in: place,
    required: place !== "query",
    schema: each,
  }));
}

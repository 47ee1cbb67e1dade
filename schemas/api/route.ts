import type { z } from "zod";

/** One operation of the HTTP API. A table of them is keyed by method and path, such as `GET /v1/runs/{runId}`. */
export interface Route {
  summary: string;
  params?: z.ZodObject;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** For a route that streams, the shape of each server-sent event. */
  response: z.ZodType;
  streams?: true;
}

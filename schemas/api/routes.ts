import type { z } from "zod";
import { runRoutes } from "./runs.ts";
import { serverRoutes } from "./server.ts";

/** The whole HTTP API. The server, the typed client and the OpenAPI document all follow from this table. */
export const routes = { ...runRoutes, ...serverRoutes };

export type Routes = typeof routes;
export type RouteName = keyof Routes;
export type StreamRouteName = { [Name in RouteName]: Routes[Name] extends { streams: true } ? Name : never }[RouteName];

type Part = "params" | "query" | "body";

/** What a handler gets: checked, and with defaults filled in. */
export type ParsedInput<Name extends RouteName> = {
  [Key in keyof Routes[Name] & Part]: z.output<Routes[Name][Key]>;
};

/** What a client sends. */
export type RouteInput<Name extends RouteName> = {
  [Key in keyof Routes[Name] & Part]: Key extends "query"
    ? Partial<z.output<Routes[Name][Key]>>
    : z.input<Routes[Name][Key]>;
};

export type RouteOutput<Name extends RouteName> = z.output<Routes[Name]["response"]>;

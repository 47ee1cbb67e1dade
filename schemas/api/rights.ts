import type { Role } from "../access.ts";
import type { Route } from "./route.ts";
import { type RouteName, routes } from "./routes.ts";

/** A role in the request's workspace, the whole host, or just any token. */
export type Right = Role | "host" | "any";

/** The fields by which a request names a workspace, or something in one. */
export const SCOPE_FIELDS = [
  "workspace",
  "runId",
  "spaceId",
  "ticketId",
  "parentId",
  "goalId",
  "orchestrationId",
  "followUpId",
  "pipelineRunId",
  "approvalId",
  "noticeId",
] as const;
export type ScopeField = (typeof SCOPE_FIELDS)[number];

const EXCEPTIONS: Partial<Record<RouteName, Right>> = {
  "GET /v1/me": "any",
  "GET /v1/server": "any",
  "GET /v1/machines/{name}": "any",
  "POST /v1/sign-ins": "any",
  "POST /v1/guardrails/check": "viewer",
  "POST /v1/workspaces/{workspace}/config/preview": "viewer",
  "POST /v1/workspaces/{workspace}/config/offer": "host",
  "PUT /v1/workspaces/{workspace}/config": "owner",
  "POST /v1/spaces/{spaceId}/apply": "owner",
};

const FOR_OWNERS = /\/(tokens|secrets|purge|webhook-secret)\b|\/agents\/\{agent\}\/(pause|resume)/;

/** Reading takes a viewer and acting a member. A route that names no workspace is the host's, so a new one fails closed. */
export function rightFor(name: RouteName): Right {
  const { params, query, body }: Route = routes[name];
  const isScoped = [params, query, body].some((part) => SCOPE_FIELDS.some((field) => hasField(part, field)));
  return (
    EXCEPTIONS[name] ??
    (!isScoped ? "host" : FOR_OWNERS.test(name) ? "owner" : name.startsWith("GET") ? "viewer" : "member")
  );
}

export function hasField(schema: Route["body"], field: string): boolean {
  return schema !== undefined && "shape" in schema && field in (schema.shape as object);
}

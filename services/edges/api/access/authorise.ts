import type { Platform } from "../../../../infra/platform.ts";
import { hasRole } from "../../../../schemas/access.ts";
import { hasField, rightFor, SCOPE_FIELDS } from "../../../../schemas/api/rights.ts";
import type { Route } from "../../../../schemas/api/route.ts";
import { type RouteName, routes } from "../../../../schemas/api/routes.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { limitSettings } from "../../../../schemas/settings/limits.ts";
import type { Caller } from "./authenticate.ts";
import { workspaceOf } from "./workspace-of.ts";

type Fields = Record<string, unknown>;
export type Input = Partial<Record<"params" | "query" | "body", Fields>>;

/** They mean something only to a caller who shares the server's disk. */
const HOST_FIELDS = ["folder", "workspaceFolder", "workspaceSettings"];
const MEMBERS_SETTINGS = ["model", ...Object.keys(limitSettings)];

/** Comes before the request is read, so that a caller without the right costs and learns nothing. */
export function checkRight(name: RouteName, caller: Caller): void {
  const right = rightFor(name);
  if (right === "any" || caller.workspace === undefined) return;
  if (right === "host") refuse("Only the host's own token may do this. Ask whoever runs the server.");
  if (!hasRole(caller, right)) refuse(`This takes the role ${right}, and the token's is ${caller.role}. Ask an owner.`);
}

/** Refuses a request that reaches beyond its token's workspace, and gives it as its handler should see it. */
export async function confine(platform: Platform, name: RouteName, caller: Caller, input: Input): Promise<Input> {
  const route: Route = routes[name];
  const body = input.body && signed(route, caller, input.body);
  const { workspace } = caller;
  if (workspace === undefined) return { ...input, body };

  await checkScope(platform, workspace, input);
  return {
    params: input.params,
    query: hasField(route.query, "workspace") ? { ...input.query, workspace } : input.query,
    body: body && withoutPower(name, caller, body),
  };
}

/** The token says who acts, whatever the request says. */
function signed(route: Route, { user, lent, workspace }: Caller, body: Fields): Fields {
  const fields = Object.entries({
    author: user,
    by: user,
    credentials: body.credentials ?? lent?.credentials,
    git: { ...((body.git as Fields | undefined) ?? lent?.git), byHostOwner: workspace === undefined },
  });
  return { ...body, ...Object.fromEntries(fields.filter(([field, value]) => value && hasField(route.body, field))) };
}

async function checkScope(platform: Platform, own: string, input: Input): Promise<void> {
  for (const [part, fields] of Object.entries(input)) {
    for (const field of SCOPE_FIELDS) {
      const id = fields?.[field];
      if (typeof id !== "string") continue;
      const workspace = await workspaceOf(platform, field, id);
      // An id in a body may be that of something which the request is to make.
      if (workspace === own || (workspace === undefined && part !== "params")) continue;
      if (field === "workspace")
        refuse(`The token is for the workspace ${own}, not ${id}. Set STINT_WORKSPACE=${own}.`);
      throw new StintError("notFound", "not_in_workspace", `There is no ${id} in the workspace ${own}. Check the id.`);
    }
  }
}

function withoutPower(name: RouteName, caller: Caller, body: Fields): Fields {
  if (body.inPlace || body.into) refuse("Only the host's own token may name a folder on the server to change.");
  if (!hasRole(caller, "owner")) {
    const forOneRun = name.includes("/config") ? {} : (body.settings ?? {});
    const powerful = Object.keys(forOneRun).find((setting) => !MEMBERS_SETTINGS.includes(setting));
    if (powerful) refuse(`Only an owner may set ${powerful} for a run. Leave it out.`);
    if (body.guardrails) refuse("Only an owner may set a space's guardrails. Leave them out.");
  }
  return Object.fromEntries(Object.entries(body).filter(([field]) => !HOST_FIELDS.includes(field)));
}

function refuse(message: string): never {
  throw new StintError("forbidden", "not_allowed", message);
}

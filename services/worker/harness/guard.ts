import { decideForRun, type Surroundings } from "../../../machines/guardrails/for-run.ts";
import { type GuardedCall, PULL_REQUEST_TOOL } from "../../../machines/guardrails/parts.ts";
import { isMcpTool } from "../../../machines/mcp-tools.ts";
import type { ToolCall } from "../../../schemas/conversation.ts";
import type { GuardrailDecision } from "../../../schemas/guardrails.ts";
import type { Confinement } from "../confinement.ts";
import type { Hold } from "../hold.ts";
import { filesIn } from "../tools/apply-patch.ts";

const GUARDED_TOOLS = ["bash", "write", "edit", "apply_patch", PULL_REQUEST_TOOL];

/** The rule that stands in a call's way, if any. */
export async function objectionTo(
  hold: Hold,
  confinement: Confinement,
  call: ToolCall,
): Promise<GuardrailDecision | undefined> {
  const isGuarded = GUARDED_TOOLS.includes(call.name) || isMcpTool(call.name);
  if (!isGuarded || call.malformed !== undefined) return undefined;
  const decision = await decideIn(hold, confinement, guarded(call));
  return decision.verdict === "allow" ? undefined : decision;
}

export async function decideIn(hold: Hold, confinement: Confinement, call: GuardedCall): Promise<GuardrailDecision> {
  const { settings, workspaceGuardrails: workspace, delegatorsGuardrails: delegators, mode, spaceId } = hold.request;
  const space = await hold.bench.spaceRules.of(spaceId);
  return decideForRun(
    call,
    { space, agent: settings.guardrails, workspace, mode, delegators },
    surroundingsOf(hold, confinement),
  );
}

export function surroundingsOf(
  { request, bench }: Hold,
  { folders, sandbox, privateFolders }: Confinement,
): Surroundings {
  const isolated = request.place.kind === "copy";
  return { ...folders, isolated, sandbox: sandbox.kind, privateFolders, userHome: bench.platform.env.HOME };
}

function guarded({ name, input }: ToolCall): GuardedCall {
  return { name, input, touched: name === "apply_patch" ? filesIn(input.patch) : undefined };
}

/** The call as an approver should read it. */
export function describeCall({ name, input }: ToolCall): string {
  return typeof input.command === "string" && !isMcpTool(name) ? input.command : `${name} ${JSON.stringify(input)}`;
}

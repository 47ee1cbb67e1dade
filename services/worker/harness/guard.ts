import { decideForRun } from "../../../machines/guardrails/for-run.ts";
import type { GuardedCall } from "../../../machines/guardrails/parts.ts";
import type { ToolCall } from "../../../schemas/conversation.ts";
import type { GuardrailDecision } from "../../../schemas/guardrails.ts";
import type { Confinement } from "../confinement.ts";
import type { Hold } from "../hold.ts";
import { filesIn } from "../tools/apply-patch.ts";

const GUARDED_TOOLS = ["bash", "write", "edit", "apply_patch"];

/** The rule that stands in a call's way, if any. */
export async function objectionTo(
  hold: Hold,
  confinement: Confinement,
  call: ToolCall,
): Promise<GuardrailDecision | undefined> {
  if (!GUARDED_TOOLS.includes(call.name) || call.malformed !== undefined) return undefined;
  const {
    settings,
    workspaceGuardrails: workspace,
    delegatorsGuardrails: delegators,
    mode,
    place,
    spaceId,
  } = hold.request;
  const { folders, sandbox, privateFolders } = confinement;
  const { spaceRules, platform } = hold.bench;
  const decision = decideForRun(
    guarded(call),
    { space: await spaceRules.of(spaceId), agent: settings.guardrails, workspace, mode, delegators },
    { ...folders, isolated: place.kind === "copy", sandbox: sandbox.kind, privateFolders, userHome: platform.env.HOME },
  );
  return decision.verdict === "allow" ? undefined : decision;
}

function guarded({ name, input }: ToolCall): GuardedCall {
  return { name, input, touched: name === "apply_patch" ? filesIn(input.patch) : undefined };
}

/** The call as an approver should read it. */
export function describeCall({ name, input }: ToolCall): string {
  return typeof input.command === "string" ? input.command : `${name} ${JSON.stringify(input)}`;
}

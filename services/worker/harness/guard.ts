import { decide } from "../../../machines/guardrails/decide.ts";
import type { GuardedCall } from "../../../machines/guardrails/parts.ts";
import { strictness } from "../../../machines/guardrails/rules.ts";
import { MODES } from "../../../machines/modes.ts";
import { spaceEntity } from "../../../machines/space/space.ts";
import type { ToolCall } from "../../../schemas/conversation.ts";
import type { GuardrailDecision } from "../../../schemas/guardrails.ts";
import type { Confinement } from "../confinement.ts";
import type { Hold } from "../hold.ts";
import { filesIn } from "../tools/apply-patch.ts";

const GUARDED_TOOLS = ["bash", "write", "edit", "apply_patch"];

/** The rule that stands in a call's way, if any. The mode's preset and the rules of delegating agents only ever tighten. */
export async function objectionTo(
  hold: Hold,
  confinement: Confinement,
  call: ToolCall,
): Promise<GuardrailDecision | undefined> {
  if (!GUARDED_TOOLS.includes(call.name) || call.malformed !== undefined) return undefined;
  const { settings, workspaceGuardrails: workspace, delegatorsGuardrails = [], mode, place, spaceId } = hold.request;
  const { guardrails: space } = await hold.bench.platform.entities.load(spaceEntity, spaceId);
  const { folders, sandbox, privateFolders } = confinement;
  const isSandboxed = sandbox.kind !== "none";
  const facts = {
    ...folders,
    isolated: place.kind === "copy",
    sandbox: sandbox.kind,
    privateFolders: [folders.scratchDir, ...(isSandboxed ? Object.values(privateFolders) : [])],
    env: isSandboxed
      ? { HOME: privateFolders.home, TMPDIR: privateFolders.temp }
      : { HOME: hold.bench.platform.env.HOME },
  };
  const agents = [settings.guardrails, ...delegatorsGuardrails].map((rules) => ({
    ...rules,
    ...MODES[mode].guardrails,
  }));
  const [strictest] = agents
    .map((agent) => decide(guarded(call), { space, agent, workspace }, facts))
    .sort((a, b) => strictness(b.verdict) - strictness(a.verdict));
  return strictest?.verdict === "allow" ? undefined : strictest;
}

function guarded({ name, input }: ToolCall): GuardedCall {
  return { name, input, touched: name === "apply_patch" ? filesIn(input.patch) : undefined };
}

/** The call as an approver should read it. */
export function describeCall({ name, input }: ToolCall): string {
  return typeof input.command === "string" ? input.command : `${name} ${JSON.stringify(input)}`;
}

import { agentIdentity } from "../../infra/git/identity.ts";
import type { Platform } from "../../infra/platform.ts";
import { checkAdapter } from "../../machines/adapters/support.ts";
import { MODES } from "../../machines/modes.ts";
import {
  checkCostCap,
  findAgent,
  layerFor,
  settingsInEffect,
  teamOf,
  uuidOf,
} from "../../machines/workspace/agents.ts";
import type { CallerCredentials } from "../../schemas/credentials.ts";
import { StintError } from "../../schemas/errors.ts";
import type { WorkOrder } from "../../schemas/events/space.ts";
import type { Ask } from "../../schemas/events/work.ts";
import type { Mode } from "../../schemas/mode.ts";
import { RunSettings } from "../../schemas/settings/agent.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";

export interface Asked {
  workspace: string;
  settings: WorkspaceSettings;
  ask: Ask;
  /** The space's, for an ask that names none. */
  mode: Mode;
  /** The caller's keys themselves, before they are kept. */
  caller?: CallerCredentials;
}

/** Settles an ask's agent, model and settings. Throws a `StintError` when the work could not start. */
export async function resolveOrder({ models }: Platform, asked: Asked): Promise<WorkOrder> {
  const { workspace, settings: all, ask, caller } = asked;
  if (ask.shell) return shellOrder(asked);
  const mode = ask.mode ?? asked.mode;
  const agent = findAgent(workspace, all, ask.agent);
  const layer = { silence_minutes: MODES[mode].silenceMinutes, ...layerFor(all, agent, ask.settings) };
  const access = {
    workspace,
    caller,
    credentialRef: caller ? undefined : ask.credentialRef,
    ownAccess: layer.model_access,
  };
  const settings = settingsInEffect(all, layer, await models.choose(layer.model ?? ask.fallbackModel, access));
  const priced = await models.isPriced(settings, access);
  checkCostCap(settings, priced);
  checkAdapter(settings);
  return orderOf(ask, agent, mode, {
    settings,
    priced,
    publishSteps: all.publish_steps ?? false,
    team: teamOf(all, settings),
    workspaceGuardrails: all.guardrails,
    git: gitTerms(ask, agent, all),
    credentialRef: ask.credentialRef,
  });
}

/** A command is confined as the workspace's `defaults` say. Nothing there that concerns a model applies to it. */
function shellOrder({ workspace, settings: all, ask }: Asked): WorkOrder {
  const { sandbox, sandbox_readable, network, guardrails, secrets, approval_timeout_seconds, env } = all.defaults ?? {};
  const confinement = { sandbox, sandbox_readable, network, guardrails, secrets, approval_timeout_seconds };
  const given = { ...confinement, ...ask.settings, env: { ...env, ...ask.settings?.env } };
  const agent = { id: uuidOf(workspace, "stint", "shell"), name: "shell" };
  return orderOf(ask, agent, "chat", {
    shell: true,
    settings: RunSettings.parse({ ...given, model: "none/shell" }),
    priced: true,
    publishSteps: all.publish_steps ?? false,
    team: { agents: [] },
    workspaceGuardrails: all.guardrails,
    git: gitTerms(ask, agent, all),
    credentialRef: ask.credentialRef,
  });
}

/** For work that nobody is waiting to be told about: one that cannot start becomes a run that ends at once, with the reason. */
export async function resolveOrRefuse(platform: Platform, asked: Asked): Promise<WorkOrder> {
  try {
    return await resolveOrder(platform, asked);
  } catch (error) {
    if (!(error instanceof StintError) || error.kind === "unavailable") throw error;
    const { code, message } = error;
    const hasNoCaller = code === "missing_key" && !asked.ask.credentialRef;
    const note = hasNoCaller
      ? " Work that starts by itself gets no key from your shell, so it needs a stored one."
      : "";
    return refusedOrder(asked, { code, message: message + note });
  }
}

export function refusedOrder(
  { workspace, ask, mode }: Asked,
  { code, message }: Pick<StintError, "code" | "message">,
): WorkOrder {
  const name = ask.agent ?? "default";
  return orderOf(ask, { id: uuidOf(workspace, name), name }, ask.mode ?? mode, {
    settings: RunSettings.parse({ model: "none/refused" }),
    priced: true,
    publishSteps: false,
    team: { agents: [] },
    credentialRef: ask.credentialRef,
    refusal: { family: "unknown", code, message },
  });
}

function gitTerms({ git }: Ask, agent: WorkOrder["agent"], all: WorkspaceSettings): WorkOrder["terms"]["git"] {
  const identity = git?.identity ?? agentIdentity(agent, all.git_email_domain);
  return { identity, coAuthor: git?.person, byHostOwner: git?.byHostOwner };
}

function orderOf(ask: Ask, agent: WorkOrder["agent"], mode: Mode, terms: WorkOrder["terms"]): WorkOrder {
  const { runId, task, wake, askedBy, automatic, retry } = ask;
  return { runId, task, wake, askedBy, automatic, retry, agent, mode, terms };
}

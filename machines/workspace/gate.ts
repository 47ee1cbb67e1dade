import type { Guardrails } from "../../schemas/guardrails.ts";
import type { AgentLayer } from "../../schemas/settings/agent.ts";
import type { Pipeline, Pipelines } from "../../schemas/settings/pipelines.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import { withoutLoosening } from "../guardrails/loosens.ts";
import { definitionsFor } from "../pipeline/definition.ts";

type Mapping = Record<string, unknown>;

/** Gives what takes effect of one setting, from the value in effect and the one offered. Undefined is not set. */
type Gate<Value = never> = (held: Value | undefined, offered: Value | undefined) => unknown;

const taken: Gate<unknown> = (_held, offered) => offered;

const harmless = (names: string): Record<string, Gate> =>
  Object.fromEntries(names.match(/\w+/g)?.map((name) => [name, taken]) ?? []);

const MODEL_PROFILE = harmless(`
  price reasoning max_output_tokens openai_api stream_idle_seconds first_token_seconds
  ctx_window context_budget context_reserve context_target keep_results
`);

const AGENT = {
  ...MODEL_PROFILE,
  ...harmless(`
    model system_prompt role skills
    max_turns turn_limit_restarts soft_turn_budget max_seconds max_tokens max_cost_cents max_chain_cost_cents
    max_concurrent_runs silence_minutes timeout_seconds approval_timeout_seconds monthly_budget_cents budget_policy
    max_process_chars max_result_chars reduce_output attachments max_attachment_bytes
  `),
};

const WORKSPACE = {
  ...harmless(
    "workspace max_turns_ceiling publish_steps team_brief personas git_email_domain budget_policy embedding_model",
  ),
  guardrails: withoutLoosening,
  worktrees: only(harmless("backend")),
  models: each(only(MODEL_PROFILE)),
  pipelines: untriggered,
};

/**
 * The settings in effect once a stint.yaml has been offered and not applied. Only what is listed in this file is taken
 * from it, so a setting that is new to Stint waits for `stint config apply` until somebody has found it harmless.
 */
export function takeHarmless(held: WorkspaceSettings, offered: WorkspaceSettings): WorkspaceSettings {
  const defaults = agentGate({})(held.defaults, offered.defaults) as AgentLayer | undefined;
  const gates = { ...WORKSPACE, defaults: () => defaults, agents: each(agentGate(defaults ?? {})) };
  return only(gates)(held, offered) as WorkspaceSettings;
}

/** An agent's own value replaces that under `defaults`, so both setting one and dropping one can loosen. */
function agentGate(defaults: AgentLayer): Gate<Mapping> {
  const unless =
    <Key extends keyof AgentLayer>(key: Key, loosens: (from: AgentLayer[Key], to: AgentLayer[Key]) => boolean) =>
    (held: AgentLayer[Key], offered: AgentLayer[Key]) =>
      loosens(held ?? defaults[key], offered ?? defaults[key]) ? held : offered;
  return only({
    ...AGENT,
    sandbox: unless("sandbox", (from, to) => from !== "off" && to === "off"),
    network: unless("network", (from, to) => from === "off" && to !== "off"),
    tools: unless("tools", (from, to) => from !== undefined && !to?.every((tool) => from.includes(tool))),
    guardrails: (held?: Guardrails, offered?: Guardrails) =>
      withoutLoosening(held ?? defaults.guardrails, offered, defaults.guardrails),
  });
}

/** A pipeline that starts by itself stays as it was applied, with its sub-pipelines: nobody would see new steps before they ran. */
function untriggered(held: Pipelines | undefined, offered: Pipelines | undefined): unknown {
  const triggered = Object.keys(held ?? {}).filter((name) => held?.[name]?.on?.length);
  const fixed = new Set(triggered.flatMap((name) => Object.keys(definitionsFor(held, name))));
  const withoutTriggers: Gate<Pipeline> = (_held, pipeline) =>
    pipeline?.on?.length ? { ...pipeline, on: [] } : pipeline;
  return byKey((name) => (fixed.has(name) ? undefined : withoutTriggers))(held, offered);
}

function only(gates: Record<string, Gate>): Gate<Mapping> {
  return byKey((key) => (Object.hasOwn(gates, key) ? gates[key] : undefined));
}

function each(gate: Gate): Gate<Mapping> {
  return byKey(() => gate);
}

/** A key with no gate keeps its value, and so does the mapping around it. */
function byKey(gateFor: (key: string) => Gate | undefined): Gate<Mapping> {
  return (held, offered) => {
    const [before, after] = [new Map(Object.entries(held ?? {})), new Map(Object.entries(offered ?? {}))];
    const entries = [...new Set([...after.keys(), ...before.keys()])]
      .map((key): [string, unknown] => {
        const gate = gateFor(key) as Gate<unknown> | undefined;
        return [key, gate ? gate(before.get(key), after.get(key)) : before.get(key)];
      })
      .filter(([, value]) => value !== undefined);
    return offered || entries.length > 0 ? Object.fromEntries(entries) : undefined;
  };
}

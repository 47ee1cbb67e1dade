import { splitModelName } from "../../../infra/models/endpoint.ts";
import type { Environment } from "../../../infra/processes/environment.ts";
import { MCP_SERVER } from "../../../machines/adapters/calls.ts";
import type { Assignment } from "./driver.ts";

const DEFAULT_OUTPUT_TOKENS = 32_000;

/**
 * ACP has no way to name an endpoint or to demand that an agent asks, and opencode does not ask by default. It is
 * told through variables, which any other agent ignores.
 */
export function opencodeEnvironment({ request: { settings }, setup, gateway }: Assignment): Environment {
  const { provider, id } = splitModelName(settings.model);
  const openaiClient = settings.openai_api === "responses" ? "@ai-sdk/openai" : "@ai-sdk/openai-compatible";
  const output = settings.max_output_tokens ?? Math.min(DEFAULT_OUTPUT_TOKENS, Math.floor(setup.windowTokens / 4));
  const config = {
    model: `stint/${id}`,
    enabled_providers: ["stint"],
    provider: {
      stint: {
        npm: provider === "anthropic" ? "@ai-sdk/anthropic" : openaiClient,
        options: { baseURL: `${gateway.url}/v1`, apiKey: gateway.token, timeout: false },
        models: { [id]: { limit: { context: setup.windowTokens, output } } },
      },
    },
    // Nobody answers questions, a subagent's calls would not be turns, and Stint has a loop guard of its own.
    permission: { "*": "ask", [`${MCP_SERVER}_*`]: "allow", question: "deny", task: "deny", doom_loop: "allow" },
    agent: { title: { disable: true } },
    share: "disabled",
    snapshot: false,
  };
  return {
    OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
    OPENCODE_DISABLE_PROJECT_CONFIG: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
  };
}

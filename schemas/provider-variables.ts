import type { CallerCredentials, Provider } from "./credentials.ts";

// This file loads no zod, which would double the time that `stint run` takes to start.

export const PROVIDER_VARIABLES = {
  anthropic: { apiKey: "ANTHROPIC_API_KEY", baseUrl: "ANTHROPIC_BASE_URL" },
  openai: { apiKey: "OPENAI_API_KEY", baseUrl: "OPENAI_BASE_URL" },
} as const;

/** Picks the provider keys and base URLs from an environment. An empty variable counts as unset. */
export function callerCredentials(env: Readonly<Record<string, string | undefined>>): CallerCredentials {
  const found: CallerCredentials = {};
  for (const provider of Object.keys(PROVIDER_VARIABLES) as Provider[]) {
    for (const [field, variable] of Object.entries(PROVIDER_VARIABLES[provider])) {
      const value = env[variable]?.trim();
      if (value) found[provider] = { ...found[provider], [field]: value };
    }
  }
  return found;
}

import { hash } from "node:crypto";
import type { ToolDefinition } from "../schemas/conversation.ts";

/** What every provider takes. */
const MAX_NAME_CHARS = 64;
const HASH_CHARS = 8;

/** In an agent's `tools`, this stands for all the tools of the server. */
export function mcpPrefix(server: string): string {
  return `mcp__${server}`;
}

export function isMcpTool(name: string): boolean {
  return /^mcp__[\w-]+$/.test(name);
}

/** Whether a guardrail means the tool, by its own name or by its server's. */
export function coversTool(rule: string, name: string): boolean {
  return isMcpTool(rule) && (name === rule || name.startsWith(`${rule}__`));
}

/** A name that has to be changed ends in a hash of the original, so that two tools never share one. */
export function mcpToolName(server: string, tool: string): string {
  const whole = `${mcpPrefix(server)}__${tool}`;
  if (whole.length <= MAX_NAME_CHARS && /^[\w-]+$/.test(whole) && !/__|_$/.test(server)) return whole;
  const digest = hash("sha256", JSON.stringify([server, tool])).slice(0, HASH_CHARS);
  return `${whole.replace(/[^\w-]/g, "_").slice(0, MAX_NAME_CHARS - HASH_CHARS - 1)}_${digest}`;
}

/** Whether an entry of `tools` means the server, or one of its tools. */
export function namesServer(entry: string, server: string): boolean {
  const prefix = mcpPrefix(server);
  return entry === prefix || entry.startsWith(`${prefix}__`.slice(0, MAX_NAME_CHARS - HASH_CHARS - 1));
}

/** Providers refuse a whole request over a schema with a choice at its top, or without properties. The server still checks. */
export function portableSchema(schema: ToolDefinition["inputSchema"]): ToolDefinition["inputSchema"] {
  const { $schema: _, anyOf, oneOf, allOf, ...rest } = schema;
  const branches = [anyOf, oneOf, allOf].flat() as ({ properties?: object } | undefined)[];
  const properties: unknown = Object.assign({}, ...branches.map((branch) => branch?.properties), rest.properties);
  return { ...rest, type: "object", properties };
}

/** Fills in each `${NAME}`. */
export function withSecrets(
  values: Record<string, string | number | boolean>,
  secrets: Record<string, string | undefined>,
): Record<string, string> {
  const secretNamed = (_match: string, name: string): string => {
    const value = Object.hasOwn(secrets, name) ? secrets[name] : undefined;
    if (value === undefined) throw new Error(`\${${name}} is not one of the agent's secrets. Add it under secrets.`);
    return value;
  };
  return Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key, String(value).replace(/\$\{(\w+)\}/g, secretNamed)]),
  );
}

import { z } from "zod";
import { SecretName } from "../credentials.ts";
import { Name } from "../names.ts";

const Variables = z.record(SecretName, z.union([z.string(), z.number(), z.boolean()]));

const timeout_seconds = z.number().positive().max(86_400).optional().describe("For its start, and for each call: 60.");

export const McpServer = z.union(
  [
    z.strictObject({
      command: z.string().min(1),
      args: z.array(z.string()).optional(),
      env: Variables.optional().describe("${NAME} stands for one of the agent's secrets."),
      timeout_seconds,
    }),
    z.strictObject({
      url: z.url({ protocol: /^https?$/ }),
      headers: z.record(z.string(), z.string()).optional().describe("${NAME} stands for one of the agent's secrets."),
      timeout_seconds,
    }),
  ],
  "Give either a command, with args and env, or a url, with headers",
);
export type McpServer = z.infer<typeof McpServer>;

/** What an agent can reach beyond its root. */
export const accessSettings = {
  env: Variables.optional().describe("Variables for the agent's commands."),
  secrets: z
    .array(SecretName)
    .optional()
    .describe("Stored secrets that commands get as variables. Output never shows them."),
  mcp_servers: z.record(Name, McpServer).optional().describe("MCP servers that add tools, by name."),
  approval_timeout_seconds: z
    .number()
    .nonnegative()
    .max(30 * 86_400)
    .default(300)
    .describe("How long a call waits for approval. With 0 it is denied at once."),
};

import { settingsJsonSchema } from "../../schemas/settings/workspace.ts";
import { fieldsOf, fieldTable, type JsonSchema } from "./markdown.ts";

const NESTING = 3;

const workspace = settingsJsonSchema() as JsonSchema;
const { defaults = {}, agents = {}, ...others } = Object.fromEntries(fieldsOf(workspace));

export function workspaceSettingsTable(): string {
  // An agent's settings have a table of their own.
  const bare = ({ type, description }: JsonSchema): JsonSchema => ({ type, description });
  return fieldTable({ properties: { ...others, defaults: bare(defaults), agents: bare(agents) } }, "Setting", NESTING);
}

export function agentSettingsTable(): string {
  return fieldTable(defaults, "Setting", NESTING);
}

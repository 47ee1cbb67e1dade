import { z } from "zod";
import { Name } from "../names.ts";

/** Settings of an agent. */
export const teamSettings = {
  system_prompt: z.string().optional().describe("The agent's own instructions."),
  role: Name.optional().describe("Chooses the agent's persona, and tells the team what it is for."),
  tools: z.array(z.string()).optional().describe("Only these tools, of those that the mode has."),
  skills: z.array(z.string()).optional().describe("Only these skills, of those that the repositories have."),
};

/** Settings of a workspace. */
export const workspaceTeamSettings = {
  team_brief: z.string().optional().describe("What every agent is told about the team and its work."),
  personas: z.record(Name, z.string()).optional().describe("What agents are told about their role, by role."),
};

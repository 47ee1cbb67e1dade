import { dirname } from "node:path";
import type { PromptFacts, Skill } from "../../../machines/prompt/facts.ts";
import { parseSkill } from "../../../machines/space/commands.ts";
import { StintError } from "../../../schemas/errors.ts";
import { remedyForName } from "../../../schemas/explain.ts";
import { readSkill } from "./project-files.ts";

const howToAdd = (name: string): string => `Add .agents/skills/${name}/SKILL.md to the repository.`;

/** The skills that an agent's `skills` allows, and a notice for each name there that is no skill's. */
export function chooseSkills(found: Skill[], allowed: string[] | undefined): { skills: Skill[]; notices: string[] } {
  const names = found.map(({ name }) => name);
  const notices = (allowed ?? [])
    .filter((name) => !names.includes(name))
    .map((name) => {
      const remedy = names.length > 0 ? remedyForName(name, names) : howToAdd(name);
      return `The agent's skills name ${JSON.stringify(name)}, which is no skill. ${remedy}`;
    });
  return { skills: found.filter(({ name }) => allowed?.includes(name) ?? true), notices };
}

/** Strips a skill's name from the start of the task, and reads that skill. */
export async function takeSkill(
  task: string,
  skills: Pick<Skill, "name" | "path">[],
  root: string,
): Promise<{ text: string } & Pick<PromptFacts, "invokedSkill">> {
  const names = skills.map(({ name }) => name);
  const asked = parseSkill(task, names);
  if (!asked) return { text: task };
  const skill = skills.find(({ name }) => name === asked.skill);
  if (!skill) {
    const remedy = names.length > 0 ? `Choose one of: ${names.join(", ")}.` : howToAdd(asked.skill);
    throw new StintError("invalid", "skill_unknown", `There is no skill ${asked.skill}. ${remedy}`);
  }
  const { body } = await readSkill(root, skill.path);
  const invokedSkill = { name: skill.name, body: withFolder(body, skill.path) };
  return { text: asked.text || `Follow the skill ${skill.name}.`, invokedSkill };
}

/** A skill's text often refers to files beside it. */
export function withFolder(body: string, path: string): string {
  return `${body}\n\n[The skill's files are in ${dirname(path)}]`;
}

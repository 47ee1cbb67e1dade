import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join, relative, sep } from "node:path";
import { parseDocument } from "yaml";
import { z } from "zod";
import type { PromptFacts, Skill } from "../../../machines/prompt/facts.ts";
import { messageOf } from "../../../schemas/errors.ts";
import { readTextInside } from "./read-text.ts";

const SKILL_FOLDERS = [".stint/skills", ".agents/skills", ".claude/skills", "skills"];
const FRONT_MATTER = /^(\s*---[ \t]*\n[^]*?)\n---[ \t]*(?:\n|$)/;
const SkillHead = z.object({ name: z.string().optional(), description: z.string().min(1) });

export interface ProjectFiles extends Pick<PromptFacts, "instructions" | "skills"> {
  /** One line for each file that could not be used. */
  notices: string[];
}

/** Reads AGENTS.md and the skills of each repository, and of the folders down to where the agent starts. */
export async function readProjectFiles(root: string, repositories: string[], workdir: string): Promise<ProjectFiles> {
  const steps = relative(root, workdir).split(sep).filter(Boolean);
  const folders = [
    ...new Set([root, ...repositories, ...steps.map((_, index) => join(root, ...steps.slice(0, index + 1)))]),
  ];
  const notices: string[] = [];
  const readEach = async <Item>(paths: string[], read: (path: string) => Promise<Item>): Promise<Item[]> => {
    const items: Item[] = [];
    for (const path of paths.filter((each) => existsSync(each))) {
      await read(path).then(
        (item) => items.push(item),
        (error: unknown) => notices.push(`${path} is left out: ${messageOf(error).split("\n")[0]}`),
      );
    }
    return items;
  };

  const agentsFiles = folders.map((folder) => join(folder, "AGENTS.md"));
  const instructions = await readEach(agentsFiles, async (path) => ({
    path,
    text: (await readTextInside(root, path)).trim(),
  }));
  const skillFolders = folders.flatMap((folder) => SKILL_FOLDERS.map((each) => join(folder, each)));
  const skillFiles = await readEach(skillFolders, async (folder) =>
    (await readdir(folder)).sort().map((name) => join(folder, name, "SKILL.md")),
  );
  const skills = await readEach(skillFiles.flat(), async (path): Promise<Skill> => (await readSkill(root, path)).skill);
  return {
    instructions,
    skills: skills.filter(({ name }, index) => skills.findIndex((each) => each.name === name) === index),
    notices,
  };
}

export async function readSkill(root: string, path: string): Promise<{ skill: Skill; body: string }> {
  const text = await readTextInside(root, path);
  const [head = "", yaml = ""] = FRONT_MATTER.exec(text) ?? [];
  const document = parseDocument(yaml, { schema: "failsafe" });
  const [fault] = document.errors;
  if (fault) {
    const line = fault.linePos?.[0].line;
    throw new Error(
      `line ${line} is not valid YAML. Quote a value that holds ": " or starts with a sign, and indent with spaces.`,
    );
  }
  const fields = SkillHead.safeParse(document.toJS());
  if (!fields.success) throw new Error("it must start with front matter between --- lines that gives a description.");
  const { name = basename(dirname(path)), description } = fields.data;
  return {
    skill: { name, description: description.replace(/\s+/g, " ").trim(), path },
    body: text.slice(head.length).trim(),
  };
}

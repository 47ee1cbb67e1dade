import { z } from "zod";
import { setupIn } from "../../../machines/run/context.ts";
import { readSkill } from "../prompt/project-files.ts";
import { withFolder } from "../prompt/skills.ts";
import { defineOwnTool } from "./own-tool.ts";

export const loadSkill = defineOwnTool({
  name: "load_skill",
  group: "read",
  description: "Read a skill's instructions.",
  input: z.strictObject({ name: z.string() }),
  readOnly: true,
  isOffered: (_request, { skills }) => skills.length > 0,
  async run({ name }, { hold }) {
    const { skills, root } = setupIn(hold.context);
    const skill = skills.find((each) => each.name === name);
    if (!skill)
      throw new Error(`There is no skill ${name}. The skills are: ${skills.map((each) => each.name).join(", ")}.`);
    return withFolder((await readSkill(root, skill.path)).body, skill.path);
  },
});

import { findHosted } from "../../../infra/code-host/hosted.ts";
import { ASSUMED_WINDOW_TOKENS } from "../../../infra/models/window.ts";
import { checkOnHarness, unheededSettings } from "../../../machines/adapters/support.ts";
import { maxTaskChars } from "../../../machines/context/limits.ts";
import { messagesBefore } from "../../../machines/prompt/conversation.ts";
import type { PromptFacts } from "../../../machines/prompt/facts.ts";
import { systemPrompt } from "../../../machines/prompt/system-prompt.ts";
import { renderTodo } from "../../../machines/space/commands.ts";
import { spaceEntity } from "../../../machines/space/space.ts";
import type { Space } from "../../../machines/space/state.ts";
import type { RunSetup } from "../../../schemas/run.ts";
import { scratchFolderOf } from "../../common/folders.ts";
import type { Hold } from "../hold.ts";
import { discoverMcpTools } from "../mcp/tools.ts";
import { fitMessage } from "../prompt/fit-message.ts";
import { readProjectFiles } from "../prompt/project-files.ts";
import { chooseSkills, takeSkill } from "../prompt/skills.ts";
import { recall } from "../recall/recall.ts";
import { openWorkplace } from "../workplace.ts";
import { inheritConversation } from "./inherit.ts";
import { offerTools, withMcpTools } from "./toolbox.ts";

const NO_MODEL = { windowTokens: ASSUMED_WINDOW_TOKENS, credentialSource: "none", notice: undefined };

/** Records all that the run depends on. A continuation takes over what its parent recorded, with today's to-do list. */
export async function prepare(hold: Hold): Promise<void> {
  const { request, bench, signal } = hold;
  const space = await bench.platform.entities.load(spaceEntity, request.spaceId);
  const setup = request.setup ? { ...request.setup, notices: [] } : await setUp(hold, space);
  const todo = request.depth === 0 ? renderTodo(space.todo) : "";
  const inherited = setup ? await inheritConversation(hold, setup) : [];
  if (setup && !signal.aborted)
    hold.record({ type: "run.started", data: { ...setup, todo: todo || undefined } }, ...inherited);
}

/** Undefined when it was interrupted. */
async function setUp(hold: Hold, space: Space): Promise<RunSetup | undefined> {
  const { request, bench } = hold;
  const { settings } = request;
  const scratchDir = scratchFolderOf(bench.platform.home, request.rootRunId);
  const { windowTokens, credentialSource, notice } = request.shell ? NO_MODEL : await hold.model();
  const workplace = await openWorkplace(
    hold,
    scratchDir,
    request.depth === 0 && Object.keys(space.lastRunIds).length === 0,
  );
  if (!workplace) return undefined;
  const { root, workdir, backend, repositories } = workplace;
  const origins = settings.network === "on" ? repositories.map(({ origin }) => origin) : [];
  const found = await findHosted(bench.platform, origins);
  const hosted = found.length > 0 ? found : undefined;
  if (request.shell) {
    const tools = await offerTools(hold, { skills: [] });
    return { ...workplace, system: "", tools, skills: [], scratchDir, hosted, windowTokens, credentialSource };
  }

  const files = await readProjectFiles(
    root,
    repositories.map(({ path }) => path),
    workdir,
  );
  const { skills, notices: wrongSkills } = chooseSkills(files.skills, settings.skills);
  const { text, invokedSkill } = await takeSkill(request.task, skills, root);
  if (invokedSkill) checkOnHarness(settings, "/skill:");
  const roomChars = maxTaskChars(settings, windowTokens);
  const fitted = await fitMessage(text, roomChars, scratchDir);
  const conversation = request.depth === 0 ? messagesBefore(space.recent, request.wake.messageId) : [];
  const [own, discovered, recalled] = await Promise.all([
    offerTools(hold, { skills, hosted }),
    discoverMcpTools(hold, { root, workdir, scratchDir, hosted }),
    recall(hold, text, { conversation, roomChars }),
  ]);
  const { tools, mcpTools, notices: aboutTools } = withMcpTools(hold, own, discovered);
  const facts: PromptFacts = {
    request,
    workdir,
    repositories,
    instructions: files.instructions,
    tools,
    skills,
    invokedSkill,
    members: space.members,
    conversation,
    memories: recalled.memories,
    olderMessages: recalled.olderMessages,
    roomChars,
  };
  const wasCut =
    fitted !== text && "The task is too long for the model's window, so it gets the ends and a file with all of it.";
  return {
    system: systemPrompt(facts),
    task: fitted === request.task ? undefined : fitted,
    tools,
    mcpTools,
    skills,
    root,
    workdir,
    scratchDir,
    backend,
    hosted,
    windowTokens,
    credentialSource,
    notices: [
      ...workplace.notices,
      ...files.notices,
      ...wrongSkills,
      ...aboutTools,
      ...recalled.notices,
      notice,
      wasCut,
      unheededSettings(settings),
    ].filter((each) => typeof each === "string"),
  };
}

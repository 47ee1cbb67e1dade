import { z } from "zod";
import {
  factIdOf,
  forgetFact,
  memoryEntity,
  needsSearch,
  renderFact,
  saveFact,
  stillKnown,
} from "../../../machines/memory.ts";
import { renderMessage } from "../../../machines/prompt/conversation.ts";
import { spaceEntity } from "../../../machines/space/space.ts";
import type { RecentMessage } from "../../../machines/space/state.ts";
import { Fact } from "../../../schemas/events/memory.ts";
import { pageOfMessages } from "../../common/messages.ts";
import { search } from "../recall/search.ts";
import { defineOwnTool, type OwnTool } from "./own-tool.ts";

const FOUND_FACTS = 10;

const saveMemory = defineOwnTool({
  name: "save_memory",
  group: "memory",
  description: "Keep one fact for later runs in this workspace. Make it short and complete in itself.",
  input: z.strictObject({ text: Fact.shape.text.regex(/\S/, "Say what to keep") }),
  readOnly: false,
  async run({ text }, { hold: { bench, request, origin } }) {
    const fact = { text, savedBy: request.agent.name, runId: request.runId };
    await bench.platform.entities.update(memoryEntity, request.workspace, origin, (memory) => saveFact(memory, fact));
    return `Saved as ${factIdOf(text)}.`;
  },
});

const forgetMemory = defineOwnTool({
  name: "forget_memory",
  group: "memory",
  description: "Remove a fact that is wrong or out of date.",
  input: z.strictObject({ id: z.string() }),
  readOnly: false,
  async run({ id }, { hold: { bench, request, origin } }) {
    await bench.platform.entities.update(memoryEntity, request.workspace, origin, (memory) => forgetFact(memory, id));
    return "Forgotten.";
  },
});

const searchMemory = defineOwnTool({
  name: "search_memory",
  group: "read",
  description: "Search the facts that runs in this workspace have kept.",
  input: z.strictObject({ query: z.string().min(1) }),
  readOnly: true,
  async run({ query }, { hold }) {
    const { workspace } = hold.request;
    const memory = await hold.bench.platform.entities.load(memoryEntity, workspace);
    if (memory.factIds.length === 0) return "The memory is empty.";
    if (!needsSearch(memory)) return ["This is the whole memory:", ...memory.newest.map(renderFact)].join("\n");
    const within = { kind: "memory", id: workspace } as const;
    const { found } = await search<Fact>(hold, { within, before: memory.lastNumber + 1, query, limit: FOUND_FACTS });
    return stillKnown(memory, found).map(renderFact).join("\n") || "No fact matches. Try other words.";
  },
});

const getMessages = defineOwnTool({
  name: "get_messages",
  group: "read",
  description: "Read this space's messages, or search them.",
  input: z.strictObject({
    before: z.int().positive().optional().describe("Only messages with a lower number. By default the newest."),
    query: z.string().optional().describe("Find those that bear on this. Long ones come shortened."),
    limit: z.int().min(1).max(100).default(20),
  }),
  readOnly: true,
  // A subagent is promised a context of its own.
  isOffered: ({ depth }) => depth === 0,
  async run({ query, limit, before: given = Infinity }, { hold }) {
    const { platform } = hold.bench;
    const { spaceId } = hold.request;
    const { messageCount } = await platform.entities.load(spaceEntity, spaceId);
    const before = Math.min(given, messageCount + 1);
    const messages = query
      ? (await search<RecentMessage>(hold, { within: { kind: "space", id: spaceId }, before, query, limit })).found
      : await pageOfMessages(platform, { spaceId, messageCount }, { before, limit });
    return messages.map(renderMessage).join("\n") || `None found. The space has ${messageCount} messages.`;
  },
});

export const recallTools: readonly OwnTool[] = [getMessages, searchMemory, saveMemory, forgetMemory];

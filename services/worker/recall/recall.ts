import type { Passage } from "../../../infra/postgres/passages.ts";
import { FACTS_IN_PROMPT, factsForPrompt, memoryEntity, needsSearch, renderFact } from "../../../machines/memory.ts";
import { conversationWindow } from "../../../machines/prompt/conversation.ts";
import type { PromptFacts, Recalled } from "../../../machines/prompt/facts.ts";
import type { RecentMessage } from "../../../machines/space/state.ts";
import { messageOf } from "../../../schemas/errors.ts";
import type { Fact } from "../../../schemas/events/memory.ts";
import type { Hold } from "../hold.ts";
import { search, type Search } from "./search.ts";

const OLDER_MESSAGES = 5;

/** Finds what bears on the task. It searches only what the prompt cannot hold whole, and a run can do without that. */
export async function recall(
  hold: Hold,
  query: string,
  facts: Pick<PromptFacts, "conversation" | "roomChars">,
): Promise<Recalled & { notices: string[] }> {
  const { workspace, spaceId } = hold.request;
  const notices = new Set<string>();
  const find = async <Body extends Passage>(asked: Omit<Search, "query">): Promise<Body[]> => {
    try {
      const { found, notice } = await search<Body>(hold, { ...asked, query });
      if (notice) notices.add(notice);
      return found;
    } catch (error) {
      notices.add(`Older facts and messages were not searched for this run. ${messageOf(error)}`);
      return [];
    }
  };

  const memory = await hold.bench.platform.entities.load(memoryEntity, workspace);
  const firstShown = conversationWindow(facts)[0]?.number ?? 1;
  const [found, older] = await Promise.all([
    needsSearch(memory)
      ? find<Fact>({ within: { kind: "memory", id: workspace }, before: memory.lastNumber + 1, limit: FACTS_IN_PROMPT })
      : [],
    firstShown > 1
      ? find<RecentMessage>({ within: { kind: "space", id: spaceId }, before: firstShown, limit: OLDER_MESSAGES })
      : [],
  ]);
  return {
    memories: factsForPrompt(memory, found).map(renderFact),
    olderMessages: older.toSorted((a, b) => a.number - b.number),
    notices: [...notices],
  };
}

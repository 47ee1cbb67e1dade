import type { Notice } from "../../schemas/events/delivery.ts";
import type { EntityKind, EntityRef, NewEvent } from "../../schemas/events/entities.ts";
import { NoticeType } from "../../schemas/settings/notify.ts";
import { describeIncident } from "../budget/caps.ts";
import { deriveId } from "../derive-id.ts";
import { excerpt } from "../text/cut.ts";

const MAX_TEXT_CHARS = 8000;

type Told = Extract<NewEvent<EntityKind>, { type: Notice["type"] }>;
type Content = Omit<Notice, "noticeId" | "type" | "workspace" | "at">;

/** Where and when an event happened. */
export interface Source {
  id: string;
  at: string;
  workspace: string;
  entity: EntityRef;
}

export function isTold<Event extends { type: string }>(event: Event): event is Event & Pick<Notice, "type"> {
  return (NoticeType.options as string[]).includes(event.type);
}

/** A notice follows from its event alone, so none is stored for a workspace that sends none. */
export function noticeOf(event: Told, { id, at, workspace, entity }: Source): Notice | undefined {
  const content = contentOf(event, entity);
  if (!content) return undefined;
  const text = excerpt(content.text, MAX_TEXT_CHARS);
  return { noticeId: deriveId("ntc", id), type: event.type, workspace, at, ...content, text };
}

function contentOf({ type, data }: Told, entity: EntityRef): Content | undefined {
  switch (type) {
    case "MessageReceived": {
      const { author, text, spaceId, closes, announced } = data;
      if (announced) return { title: `Message from ${author.name}`, text, spaceId };
      // A shell step's run closes with a system message, and is no news.
      if (author.kind !== "agent") return undefined;
      return (
        closes && {
          title: `${author.name}: ${closes.runId} ended as ${closes.status}`,
          text,
          agent: author.name,
          spaceId,
          ...closes,
        }
      );
    }
    case "ApprovalRequested": {
      const { approvalId, title, detail, requestedBy } = data;
      const runId = entity.kind === "run" ? entity.id : undefined;
      return { title: `${requestedBy} asks for approval ${approvalId}: ${title}`, text: detail, approvalId, runId };
    }
    case "BudgetThresholdCrossed": {
      const title = `${data.agent ?? "The workspace"} ${data.level === "hard" ? "has reached" : "is near"} its monthly cap`;
      return { title, text: describeIncident(data), agent: data.agent, incident: data };
    }
  }
}

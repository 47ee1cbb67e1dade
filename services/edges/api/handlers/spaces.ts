import { nameOf } from "../../../../infra/journal/address.ts";
import { newId } from "../../../../infra/new-id.ts";
import { newestFirst } from "../../../../infra/postgres/paging.ts";
import { forgetFact, memoryEntity } from "../../../../machines/memory.ts";
import { checkUsable } from "../../../../machines/space/dispatch.ts";
import { findAgent } from "../../../../machines/workspace/agents.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import type { spaceRoutes, SpaceSummary } from "../../../../schemas/api/spaces.ts";
import type { Fact } from "../../../../schemas/events/memory.ts";
import { SpaceOptions } from "../../../../schemas/events/space.ts";
import { messagesAfter, pageOfMessages } from "../../../common/messages.ts";
import { openSpace, syncWorkspace } from "../actions/open-space.ts";
import { handSpaceBack, takeSpaceOver } from "../actions/take-over.ts";
import { changeSpace, findSpace, findTaker, viewOf } from "../queries/find-space.ts";
import { queryReadModels } from "../queries/read-models.ts";
import type { Handlers } from "./handler.ts";

export const spaceHandlers: Handlers<keyof typeof spaceRoutes> = {
  async "GET /v1/spaces"({ query: { workspace, deleted, limit, before } }, { platform }) {
    const rows = await queryReadModels(platform, (db) => {
      let spaces = db.selectFrom("stint_spaces").select("summary").where("workspace", "=", workspace);
      if (!deleted) spaces = spaces.where("is_deleted", "=", false);
      return spaces.$call(newestFirst("stint_spaces", ["updated_at", "space_id"], { limit, before })).execute();
    });
    return { spaces: rows.map(({ summary }) => JSON.parse(summary) as SpaceSummary) };
  },

  async "POST /v1/spaces"({ body }, { platform, caller }) {
    const spaceId = newId("space");
    const workspace = await syncWorkspace(platform, body);
    if (body.checker) findAgent(body.workspace, workspace.settings, body.checker);
    const created = await openSpace(
      platform,
      { ...body, spaceId, git: { byHostOwner: caller.workspace === undefined } },
      workspace,
      undefined,
    );
    return changeSpace(platform, body.workspace, spaceId, (space) =>
      created && !space.place ? [{ ...created, data: { ...created.data, ...SpaceOptions.parse(body) } }] : [],
    );
  },

  "GET /v1/spaces/{spaceId}": async ({ params: { spaceId } }, { platform }) =>
    viewOf(spaceId, await findSpace(platform, spaceId)),

  async "PATCH /v1/spaces/{spaceId}"({ params: { spaceId }, body }, { platform }) {
    const { workspace } = await findSpace(platform, spaceId);
    if (body.checker)
      findAgent(workspace, (await platform.entities.load(workspaceEntity, workspace)).settings, body.checker);
    const changed = await changeSpace(platform, workspace, spaceId, (space) => {
      checkUsable(space, spaceId);
      return Object.keys(body).length > 0 ? [{ type: "space.changed", data: body }] : [];
    });
    // Workers remember a space's rules.
    if (body.guardrails) platform.journal.nudge({ kind: "space", id: spaceId });
    return changed;
  },

  async "GET /v1/spaces/{spaceId}/messages"({ params: { spaceId }, query }, { platform }) {
    const { messageCount } = await findSpace(platform, spaceId);
    return { messages: await pageOfMessages(platform, { spaceId, messageCount }, query), messageCount };
  },

  async "GET /v1/spaces/{spaceId}/stream"({ params: { spaceId }, query: { after } }, { platform, signal }) {
    await findSpace(platform, spaceId);
    return async (emit) => {
      for await (const message of messagesAfter(platform, spaceId, after, signal)) await emit(message);
    };
  },

  "GET /v1/spaces/{spaceId}/steering/{steeringId}": ({ params }, { platform }) =>
    findTaker(platform, params.spaceId, params.steeringId),

  "POST /v1/spaces/{spaceId}/take-over": ({ params, body: { author = "user" } }, { platform }) =>
    takeSpaceOver(platform, params.spaceId, author),

  "POST /v1/spaces/{spaceId}/hand-back": ({ params, body: { author = "user", note } }, { platform }) =>
    handSpaceBack(platform, params.spaceId, { by: author, note }),

  async "GET /v1/workspaces/{workspace}/memory"({ params, query: { limit, before } }, { platform }) {
    const owner = nameOf({ kind: "memory", id: params.workspace });
    const rows = await queryReadModels(platform, (db) => {
      const facts = db.selectFrom("stint_passages").select("body").where("owner", "=", owner);
      return (before === undefined ? facts : facts.where("number", "<", before))
        .orderBy("number", "desc")
        .limit(limit)
        .execute();
    });
    return { facts: rows.map(({ body }) => JSON.parse(body) as Fact) };
  },

  async "DELETE /v1/workspaces/{workspace}/memory/{factId}"({ params: { workspace, factId } }, { platform }) {
    const origin = { workspace, correlationId: factId };
    await platform.entities.update(memoryEntity, workspace, origin, (memory) => forgetFact(memory, factId));
    return { factId };
  },
};

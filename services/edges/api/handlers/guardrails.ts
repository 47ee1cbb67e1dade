import { openWorktree } from "../../../../infra/worktrees/manifest.ts";
import { decideForRun } from "../../../../machines/guardrails/for-run.ts";
import { isMcpTool } from "../../../../machines/mcp-tools.ts";
import { checkUsable } from "../../../../machines/space/dispatch.ts";
import { spaceEntity } from "../../../../machines/space/space.ts";
import { findAgent, layerFor } from "../../../../machines/workspace/agents.ts";
import type { guardrailRoutes } from "../../../../schemas/api/guardrails.ts";
import { privateFoldersOf, scratchFolderOf } from "../../../common/folders.ts";
import { syncWorkspace } from "../actions/open-space.ts";
import type { Handlers } from "./handler.ts";

/** Stands for the ids of a space and a run that do not exist yet. */
const NEXT = "next";

export const guardrailHandlers: Handlers<keyof typeof guardrailRoutes> = {
  async "POST /v1/guardrails/check"({ body }, { platform }) {
    const { home, entities, env } = platform;
    const { workspace, spaceId, call } = body;
    const { settings, folder } = await syncWorkspace(platform, body);
    const space = spaceId ? await entities.load(spaceEntity, spaceId) : spaceEntity.initial;
    if (spaceId) checkUsable(space, spaceId, workspace);
    const layer = layerFor(settings, findAgent(workspace, settings, body.agent ?? space.defaultAgent));

    const { place } = space;
    const here = place?.path ?? body.folder ?? folder ?? "/work";
    const { root, workdir } = place?.kind === "copy" ? await openWorktree(here) : { root: here, workdir: here };
    const name = "path" in call ? "write" : isMcpTool(call.command) ? call.command : "bash";
    return decideForRun(
      { name, input: call },
      {
        space: space.guardrails,
        agent: layer.guardrails,
        workspace: settings.guardrails,
        mode: body.mode ?? space.mode,
      },
      {
        root,
        workdir,
        isolated: place ? place.kind === "copy" : !body.inPlace,
        sandbox: (await platform.sandboxFor({ sandbox: layer.sandbox ?? "auto" })).kind,
        scratchDir: scratchFolderOf(home, NEXT),
        privateFolders: privateFoldersOf(home, spaceId ?? NEXT),
        userHome: env.HOME,
      },
    );
  },
};

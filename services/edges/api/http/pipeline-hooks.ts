import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { Webhook } from "standardwebhooks";
import type { Platform } from "../../../../infra/platform.ts";
import { deriveId } from "../../../../machines/derive-id.ts";
import { own } from "../../../../machines/pipeline/definition.ts";
import { isTooDeep } from "../../../../machines/pipeline/output.ts";
import { workspaceEntity } from "../../../../machines/workspace/workspace.ts";
import { MAX_INPUT_BYTES } from "../../../../schemas/api/pipelines.ts";
import { messageOf, StintError } from "../../../../schemas/errors.ts";
import { Name } from "../../../../schemas/names.ts";
import type { Trigger } from "../../../../schemas/settings/pipelines.ts";
import { passesFilter, requestForPipeline, startPipelineRun } from "../../../common/pipeline-runs.ts";
import type { App } from "./bind.ts";

/** Webhook triggers. A Standard Webhooks signature stands in for the token, so this goes before the app's guards. */
export function bindPipelineHooks(app: App, platform: Platform): void {
  const refuseLargeBody = (): never => {
    throw new HTTPException(413, { message: "A webhook's body may have 1 MiB. Send a reference to the rest." });
  };
  app.post(
    "/v1/hooks/:workspace/:pipeline",
    bodyLimit({ maxSize: MAX_INPUT_BYTES, onError: refuseLargeBody }),
    async (context) => context.json({ pipelineRunId: await receive(platform, context) }),
  );
}

/** Gives the run's id, which a repeated request shares, or null when the filter lets the request pass by. */
async function receive(platform: Platform, { req }: Context): Promise<string | null> {
  const { workspace = "", pipeline = "" } = req.param();
  const state = Name.safeParse(workspace).success
    ? await platform.entities.load(workspaceEntity, workspace)
    : workspaceEntity.initial;
  const text = await req.text();
  const signed: Trigger[] = [];
  for (const trigger of own(state.settings.pipelines, pipeline)?.on ?? []) {
    if (
      trigger.webhook &&
      (await isSigned(platform, workspace, trigger.webhook.secret, { text, headers: req.header() }))
    )
      signed.push(trigger);
  }
  // The same answer whatever is wrong, so that it tells a stranger nothing.
  if (signed.length === 0) {
    const message =
      "No webhook trigger here accepts this signature. Check the URL, the secret and your clock, and run stint config apply.";
    throw new HTTPException(401, { message });
  }
  const id = req.header("webhook-id") ?? "";
  const event = { type: "webhook", id, data: parseBody(text) };
  if (!signed.some((trigger) => passesFilter(platform, pipeline, trigger, event))) return null;
  const pipelineRunId = deriveId("pipe", workspace, pipeline, "webhook", id);
  const wanted = { pipelineRunId, workspace, pipeline, trigger: "webhook", askedBy: "webhook", event } as const;
  await startPipelineRun(platform, await requestForPipeline(platform, state, wanted));
  return pipelineRunId;
}

async function isSigned(
  { credentials, store, log }: Platform,
  workspace: string,
  name: string,
  { text, headers }: { text: string; headers: Record<string, string> },
): Promise<boolean> {
  try {
    const { [name]: secret = "" } = await store.outages.waitOut(() => credentials.secrets.get(workspace, [name]));
    new Webhook(secret, secret.startsWith("whsec_") ? {} : { format: "raw" }).verify(text, headers, {
      jsonParse: false,
    });
    return true;
  } catch (error) {
    log.info({ workspace, secret: name, reason: messageOf(error) }, "webhook refused");
    return false;
  }
}

function parseBody(text: string): unknown {
  try {
    const data: unknown = JSON.parse(text || "null");
    if (!isTooDeep(data)) return data;
  } catch {
    // Refused below.
  }
  throw new StintError(
    "invalid",
    "request_invalid",
    "The webhook's body is not JSON of at most 100 levels. Send that.",
  );
}

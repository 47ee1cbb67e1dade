import { StintError } from "../../schemas/errors.ts";
import type { Notice, SinkRef } from "../../schemas/events/delivery.ts";
import type { Sink } from "../../schemas/settings/notify.ts";
import type { WorkspaceSettings } from "../../schemas/settings/workspace.ts";
import { deriveId } from "../derive-id.ts";
import { excerpt } from "../text/cut.ts";
import type { Failure } from "./delivery.ts";

const MAX_SLACK_CHARS = 3000;
const SLACK_REFUSALS = [400, 403, 404, 410];

export function refOf(workspace: string, sink: Sink): SinkRef {
  return "webhook" in sink
    ? { sinkId: deriveId("sink", workspace, "webhook", sink.webhook), sink: `webhook ${new URL(sink.webhook).host}` }
    : { sinkId: deriveId("sink", workspace, "slack", sink.slack), sink: `slack ${sink.slack}` };
}

export function takes(sink: Sink, notice: Notice): boolean {
  return sink.events?.includes(notice.type) ?? true;
}

/** The payload that Standard Webhooks recommends. */
export function webhookBody({ type, at, ...data }: Notice): string {
  return JSON.stringify({ type, timestamp: at, data });
}

/** Mentions and links are written in angle brackets, so escaping keeps an agent from calling a channel or hiding a link. */
export function slackBody({ type, title, text }: Notice): string {
  const plain = excerpt(`[${type}] ${title}\n${text}`, MAX_SLACK_CHARS).toWellFormed();
  const escaped = plain.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return JSON.stringify({ text: escaped, mrkdwn: false, unfurl_links: false, unfurl_media: false });
}

/** Slack answers with a code such as `no_service` when the webhook or its channel is gone or closed. No retry helps. */
export function slackRefusal(status: number, text: string): Failure | undefined {
  const code = text.trim();
  if (!SLACK_REFUSALS.includes(status) || !/^[a-z_]{1,50}$/.test(code)) return undefined;
  const error = `Slack answered HTTP ${status} (${code}). Mend or replace the webhook, and run stint notice retry.`;
  return { error, isFinal: true };
}

/** With no URL given: the workspace's only webhook. */
export function findWebhook({ notify = [] }: WorkspaceSettings, url?: string): Extract<Sink, { webhook: string }> {
  const [found, another] = notify
    .filter((sink) => "webhook" in sink)
    .filter(({ webhook }) => (url ?? webhook) === webhook);
  if (!found) {
    const message = "There is no such webhook. Add it under notify in stint.yaml, and run stint config apply.";
    throw new StintError("notFound", "webhook_not_found", message);
  }
  if (another && !url)
    throw new StintError("invalid", "webhook_ambiguous", "There are several webhooks. Give the URL of one.");
  return found;
}

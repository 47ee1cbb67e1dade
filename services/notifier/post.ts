import { describeNetworkError, readText, send } from "../../infra/http/client.ts";
import { retryAfterMs } from "../../infra/http/retry-after.ts";
import { ownSigningSecret, signatureHeaders } from "../../infra/http/webhooks.ts";
import type { Platform } from "../../infra/platform.ts";
import { version } from "../../infra/version.ts";
import type { Failure } from "../../machines/notices/delivery.ts";
import { refOf, slackBody, slackRefusal, webhookBody } from "../../machines/notices/sinks.ts";
import { StintError } from "../../schemas/errors.ts";
import type { Notice } from "../../schemas/events/delivery.ts";
import { type Sink, SinkUrl } from "../../schemas/settings/notify.ts";

const ANSWER_WITHIN_S = 15;
const GONE = 410;

interface Post {
  url: string;
  body: string;
  headers?: Record<string, string>;
  /** For a sink that says in its answer why it refuses. */
  readRefusal?: (status: number, text: string) => Failure | undefined;
}

/** Makes one attempt. What it says of a failure is stored, so it quotes no address or secret, and of a response only Slack's code. */
export async function postNotice(platform: Platform, sink: Sink, notice: Notice): Promise<Failure | undefined> {
  try {
    return await post(await prepare(platform, sink, notice));
  } catch (error) {
    if (error instanceof StintError) return { error: error.message };
    throw error;
  }
}

async function prepare({ credentials: { secrets } }: Platform, sink: Sink, notice: Notice): Promise<Post> {
  const { workspace, noticeId } = notice;
  const stored = async (name: string): Promise<string> => ((await secrets.get(workspace, [name]))[name] ?? "").trim();
  if ("slack" in sink) {
    const url = await stored(sink.slack);
    if (SinkUrl.safeParse(url).success) return { url, body: slackBody(notice), readRefusal: slackRefusal };
    const message = `The secret ${sink.slack} is not a URL. Store the address of a Slack incoming webhook in it.`;
    throw new StintError("invalid", "slack_address_invalid", message);
  }
  const secret = await (sink.secret
    ? stored(sink.secret)
    : ownSigningSecret(secrets, workspace, refOf(workspace, sink).sinkId));
  const body = webhookBody(notice);
  return { url: sink.webhook, body, headers: signatureHeaders(secret, noticeId, body) };
}

async function post({ url, body, headers, readRefusal }: Post): Promise<Failure | undefined> {
  const signal = AbortSignal.timeout(ANSWER_WITHIN_S * 1000);
  try {
    const common = { "content-type": "application/json", "user-agent": `stint/${version}` };
    const response = await send(url, { headers: { ...common, ...headers }, body, signal });
    if (readRefusal && response.statusCode >= 400) {
      const refusal = readRefusal(response.statusCode, await readText(response.body, 100).catch(() => ""));
      if (refusal) return refusal;
    }
    // The status is the whole answer, so a body that never ends holds nothing up.
    response.body.dump().catch(() => {});
    if (response.statusCode < 300) return undefined;
    return {
      error: `The sink answered HTTP ${response.statusCode}.`,
      isFinal: response.statusCode === GONE,
      retryAfterMs: retryAfterMs(response.headers, Date.now()),
    };
  } catch (error) {
    const reason = signal.aborted ? `no answer in ${ANSWER_WITHIN_S} s` : describeNetworkError(error);
    return { error: `The sink cannot be reached (${reason}).` };
  }
}

import { splitModelName } from "../../../infra/models/endpoint.ts";
import { MIN_KEY_CHARS } from "../../../infra/models/failure.ts";
import { type Access, countTokens, type ForeignCall, forward, type Forwarded } from "../../../infra/models/forward.ts";
import { readProviderError } from "../../../infra/models/provider-error.ts";
import { forModel, withoutWebAccess } from "../../../machines/adapters/wire.ts";
import { estimateUsage } from "../../../machines/context/estimate.ts";
import { reachedLimit } from "../../../machines/run/limits.ts";
import { StintError } from "../../../schemas/errors.ts";
import type { ModelFailure, ModelReply } from "../../../schemas/model.ts";
import type { Usage } from "../../../schemas/usage.ts";
import { priceOf, spentOnBrokenReply } from "../harness/call-model.ts";
import type { Hold } from "../hold.ts";
import { redact } from "../tools/output/redact.ts";
import type { HeldRequest } from "./held-request.ts";
import type { Session } from "./session.ts";

export type ProxiedReply = ModelReply & { usage: Usage; bytes: Buffer };
export type Unanswered = Extract<Forwarded, { failure: ModelFailure }>;

/** Makes one attempt at an agent's request, and leaves it unanswered. Rejects when `signal` aborts. */
export async function sendOn(
  hold: Hold,
  request: HeldRequest,
  { signal, isTurn, hasToolsOff = false }: { signal: AbortSignal; isTurn: boolean; hasToolsOff?: boolean },
): Promise<ProxiedReply | Unanswered> {
  const [call, access] = await prepareCall(hold, request, hasToolsOff);
  const modelCall = hold.context.modelCalls;
  // No paid reply may be unacknowledged when a further call is made.
  await hold.log.stored();
  const { model } = await hold.model();
  const sent = { model: "", system: call.body, messages: [], tools: [], toolChoice: "auto" } as const;
  let received = "";
  try {
    const outcome = await forward(call, access, {
      signal,
      onDelta(type, text) {
        received += text;
        hold.watchdog.heard();
        request.keepAlive();
        if (isTurn && type !== "toolCall") hold.live.add({ type, text, modelCall });
      },
    });
    if ("failure" in outcome) return outcome;
    received = "";
    return { ...outcome, usage: outcome.usage ?? estimateUsage(sent, outcome.parts) };
  } finally {
    hold.live.endStep();
    const spent = spentOnBrokenReply(model, sent, received);
    if (spent) hold.record({ type: "model.spent", data: { ...spent, elapsedMs: 0 } });
  }
}

/** A call that is no turn is paid for all the same, and refused past a limit. The agent deals with its failure. */
export async function sendOnSideCall(
  hold: Hold,
  session: Session,
  request: HeldRequest,
  signal: AbortSignal,
): Promise<void> {
  const limit = reachedLimit(hold.context);
  if (limit) return request.refuse(400, `The run has reached ${limit.setting}.`);
  if (session.proxied === "nothing") session.proxied = "calls";
  const outcome = await sendOn(hold, request, { signal, isTurn: false });
  if ("failure" in outcome) return passOnFailure(hold, request, outcome);
  hold.record({ type: "model.spent", data: await priceOf(hold, outcome.usage) });
  request.answer(outcome.bytes);
}

/** In the provider's own words, by which agents tell what to do. A provider may echo the key. */
export async function passOnFailure(hold: Hold, request: HeldRequest, { failure, refusal }: Unanswered): Promise<void> {
  const { secrets } = await hold.confinement();
  if (!refusal || refusal.status < 400 || failure.code === "bad_key") return request.refuse(502, failure.message);
  request.refuse(refusal.status, redact(readProviderError(refusal.body, refusal.status).message, secrets));
}

export function passOnTokenCount(hold: Hold, request: HeldRequest): void {
  prepareCall(hold, request, false)
    .then(([call, access]) => countTokens(call, access, hold.signal))
    .then(
      (answer) => request.answer(answer),
      () => request.refuse(404, "The model's endpoint counts no tokens."),
    );
}

async function prepareCall(hold: Hold, request: HeldRequest, hasToolsOff: boolean): Promise<[ForeignCall, Access]> {
  const { settings } = hold.request;
  const [{ credential }, confinement] = await Promise.all([hold.model(), hold.confinement()]);
  if (!credential) {
    const message = `${settings.model} has no endpoint for the ${settings.adapter} adapter to call. Use the harness.`;
    throw new StintError("invalid", "adapter_unsupported", message);
  }
  const { api, headers, streams } = request;
  const allowed = settings.network === "off" ? withoutWebAccess(request.body) : request.body;
  const body = forModel(allowed, { api, modelId: splitModelName(settings.model).id, hasToolsOff });
  // The agent's own tools show secrets as they are. A short one could be a word of the format itself.
  const secrets = confinement.secrets.filter(({ length }) => length >= MIN_KEY_CHARS);
  const hide = (_key: string, value: unknown): unknown => (typeof value === "string" ? redact(value, secrets) : value);
  return [
    { api, headers, streams, body: JSON.stringify(body, hide) },
    { settings, credential },
  ];
}

import { deflateSync, inflateSync } from "node:zlib";
import { messageOf } from "../../schemas/errors.ts";

/** Half of NATS's default message limit, which also has to hold the headers. */
export const MAX_MESSAGE_BYTES = 512 * 1024;

/**
 * What most commits have in common, the commonest last. One commit is too short to teach that to the compressor.
 * Stored commits refer into this text, so it can never change.
 */
const dictionary = Buffer.from(
  [
    '"settings":{"tools":["adapter":"harness","model":"stream_idle_seconds":120,"max_turns":0,"turn_limit_restarts":0,',
    '"max_concurrent_runs":0,"silence_minutes":15,"context_budget":0,"context_reserve":8192,"context_target":0,',
    '"keep_results":5,"max_process_chars":40000,"max_result_chars":24000,"reduce_output":true,"timeout_seconds":120,',
    '"attachments":true,"max_attachment_bytes":33554432,"sandbox":"auto","sandbox_readable":[],"network":"on",',
    '"approval_timeout_seconds":300,"monthly_budget_cents":0},"priced":true,"publishSteps":false,"team":{"agents":[]},',
    '"git":{"identity":{"name":"@agents.stint.local"}},"task":"askedBy":"user","automatic":false,"place":{"kind":"',
    '"MessageReceived","author":{"kind":"person","runId":"run_","rootRunId":"run_","relation":"root","spaceId":"space_',
    '"agent":{"id":"mode":"chat","wake":{"reason":"userMessage","messageId":"msg_"},"depth":0,"restartAttempt":0,',
    '"status":"completed","turns":{"v":1,"id":"","after":0,"workspace":"default","correlationId":"run_","causationId":"',
    '","events":[{"type":"tool.completed","at":"20Z","data":{"output":"","isError":false,"callId":"call_","name":"',
    '","elapsedMs":0}},{"type":"model.replied","at":"20Z","data":{"parts":[{"type":"text","text":"',
    '"},{"type":"toolCall","id":"call_","name":"","input":{"}}],"truncated":false,"usage":{"inputTokens":',
    '0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"estimated":false},"costCents":0.,"elapsedMs":',
    '0,"requestDigest":""}},{"type":"tool.started","at":"20Z","data":{"callId":"call_","name":"","repeatable":false}}]}',
  ].join(""),
);

/** The default of 16 KB is allocated anew for each call, while a small one comes from Node's pool. */
const chunkSize = 2048;

/** A commit's JSON as a journal message, in the zlib format. */
export function pack(json: string | Uint8Array): Uint8Array {
  return deflateSync(json, { dictionary, chunkSize, level: 2 });
}

export function unpack(message: Uint8Array): string {
  try {
    return inflateSync(message, { dictionary, chunkSize, maxOutputLength: MAX_MESSAGE_BYTES }).toString();
  } catch (cause) {
    throw new Error(`This message is no commit of Stint's (${messageOf(cause)}).`, { cause });
  }
}

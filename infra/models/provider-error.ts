import { parseJson } from "../http/client.ts";

/** What a provider's error says, in whichever of their many shapes it came. */
export interface ProviderError {
  status: number;
  /** The error's `type` and `code`, and the code in its `details`. */
  labels: string[];
  message: string;
  windowTokens: number | undefined;
}

const MAX_MESSAGE_CHARS = 4000;

/** Inside a stream the label is all there is to tell the status by. */
const STATUS_BY_LABEL = new Map([
  ["invalid_api_key", 401],
  ["authentication_error", 401],
  ["permission_error", 403],
  ["not_found_error", 404],
  ["model_not_found", 404],
  ["request_too_large", 413],
  ["rate_limit_error", 429],
  ["rate_limit_exceeded", 429],
  ["overloaded_error", 529],
  ["invalid_prompt", 400],
  ["invalid_request_error", 400],
]);

/** Most of these come as a 429, like a rate limit that passes. */
const QUOTA_LABEL =
  /^(insufficient_quota|billing_\w+|credit_balance_exhausted|\w+_(spend|usage)_limit_(exceeded|reached))$/;

const OVERFLOW_LABELS = ["context_length_exceeded", "exceed_context_size_error", "string_above_max_length"];

/** Most servers give an overflow no code of its own, so their wording has to do. */
const OVERFLOW_WORDING = [
  /(prompt|input) (is )?too long/i,
  /maximum (context|prompt|model) length/i,
  /(exceeds?|greater than|overflows) (the |this )?(model's |available |max |maximum )*context/i,
  /context (size|length|window) (has been |was )?exceeded/i,
  /input token count \S* ?exceeds/i,
  /input tokens exceed/i,
  /reduce the length of the messages/i,
];

const STATED_WINDOW = [
  /> (\d+) maximum/,
  /context limit: \d+ \+ \d+ > (\d+)/,
  /maximum (?:context|prompt|model) length (?:is |of |\()(\d+)/i,
  /context (?:size|length) (?:\(|is only |of only )(\d+)/i,
  /(?:tokens allowed \(|configured limit of )(\d+)/,
];

function asRecord(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};
}

function statusOf(labels: string[]): number {
  const statuses = labels.map((label) => (/^[45]\d\d$/.test(label) ? Number(label) : STATUS_BY_LABEL.get(label)));
  return statuses.find((status) => status !== undefined) ?? 500;
}

/** `status` is undefined for an error that came under a status of 200. */
export function readProviderError(body: unknown, status?: number): ProviderError {
  const document = typeof body === "string" ? (parseJson(body) ?? body) : body;
  const outer = asRecord(Array.isArray(document) ? document[0] : document);
  const error = { ...outer, ...asRecord(outer.error) };
  const said = [error.message, error.error, error.detail, document].find((text) => typeof text === "string");
  // OpenRouter passes on what the provider behind it said.
  const { raw } = asRecord(error.metadata);
  const message = [said ?? JSON.stringify(document), typeof raw === "string" ? raw : ""]
    .join(" ")
    .slice(0, MAX_MESSAGE_CHARS);
  const labels = [error.code, error.type, asRecord(error.details).error_code]
    .filter((label) => ["string", "number"].includes(typeof label))
    .map(String);
  const stated = Number(error.n_ctx ?? STATED_WINDOW.map((wording) => wording.exec(message)?.[1]).find(Boolean));
  const windowTokens = Number.isSafeInteger(stated) && stated > 0 ? stated : undefined;
  return { status: status ?? statusOf(labels), labels, message: message.trim(), windowTokens };
}

export function isOverflow({ status, labels, message }: ProviderError): boolean {
  // A rate limit that one request exceeds by itself never passes, but a shorter request does.
  if (status === 429) return /^request too large/i.test(message);
  if (status === 413 || labels.some((label) => OVERFLOW_LABELS.includes(label))) return true;
  return OVERFLOW_WORDING.some((wording) => wording.test(message));
}

/** For a request that held images. Nothing else makes one too many bytes while its tokens still fit. */
export function blamesImages(error: ProviderError): boolean {
  if (error.status === 413) return true;
  return error.status !== 429 && !isOverflow(error) && /image|multi-?modal|\bvision\b/i.test(error.message);
}

export function isSpentQuota({ status, labels, message }: ProviderError): boolean {
  if (status === 402 || labels.some((label) => QUOTA_LABEL.test(label))) return true;
  // Anthropic reports these as any other invalid request.
  return status === 400 && /credit balance is too low|reached your specified .{0,20}usage limits/i.test(message);
}

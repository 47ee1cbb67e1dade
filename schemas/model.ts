import { z } from "zod";
import type { ModelRequest, ReplyPart } from "./conversation.ts";
import type { CostCents, Usage } from "./usage.ts";

/**
 * `transient` may pass by itself, `unreachable` means that no response arrived at all,
 * `overflow` that the request was too long for the model, and `fatal` that a retry cannot help.
 */
export const ModelFailureKind = z.enum(["transient", "unreachable", "overflow", "fatal"]);
export type ModelFailureKind = z.infer<typeof ModelFailureKind>;

export interface ModelFailure {
  kind: ModelFailureKind;
  /** Such as `rate_limited` or `model_not_found`. */
  code: string;
  /** One line with cause and remedy, free of secrets. */
  message: string;
  retryAfterMs?: number;
  /** The true window in tokens, when an overflow error states it. */
  windowTokens?: number;
}

export interface ModelReply {
  /** Well-formed Unicode, with no incomplete block. */
  parts: ReplyPart[];
  /** Undefined when the provider reported none. */
  usage: Usage | undefined;
  /** True when the reply was cut at the model's output limit. */
  truncated: boolean;
}

export interface ModelCallOptions {
  signal: AbortSignal;
  /** Called for every piece of the reply as it streams; `toolCall` pieces are argument text. */
  onDelta: (kind: ReplyPart["type"], text: string) => void;
}

/** The harness's whole view of a model. */
export interface Model {
  /** Makes one attempt. Provider failures are values; it rejects only when `signal` aborts. */
  reply(request: ModelRequest, options: ModelCallOptions): Promise<ModelReply | { failure: ModelFailure }>;
  costCents(usage: Usage): CostCents;
}

import { z } from "zod";

/** Names end up in NATS subjects and in paths, so they hold no dot, slash, space or wildcard. */
const SAFE_TOKEN = /^[A-Za-z0-9][A-Za-z0-9_-]*$/;
const RULE = "Use letters, digits, - and _, and start with a letter or digit";

/** The name of a workspace or an agent, or an id that a user chooses. */
export const Name = z.string().max(64).regex(SAFE_TOKEN, RULE);

/** The id of an entity. Longer than a name, because ids are derived from other ids. */
export const Id = z.string().max(200).regex(SAFE_TOKEN, RULE);

export const Timestamp = z.string().meta({ format: "date-time" });

export const Count = z.int().nonnegative();

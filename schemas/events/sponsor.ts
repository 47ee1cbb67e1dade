import type { z } from "zod";
import { spaceEvents } from "./space.ts";
import { Ask } from "./work.ts";

/** Whoever asked for work that starts later, and what they lend it: their key, their model and their name in commits. */
export const Sponsor = Ask.pick({ askedBy: true, settings: true, fallbackModel: true, credentialRef: true, git: true });
export type Sponsor = z.infer<typeof Sponsor>;

/** An entity that holds a caller's key takes this into its catalogue. The dispatcher forgets the key. */
export const keyEvents = { "keys.released": spaceEvents["keys.released"] };

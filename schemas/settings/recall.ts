import { z } from "zod";

/** Settings of a workspace. */
export const workspaceRecallSettings = {
  embedding_model: z
    .string()
    .regex(
      /^openai\/\S+$/,
      "Write openai/ID, such as openai/text-embedding-3-small. OPENAI_BASE_URL names any endpoint",
    )
    .optional()
    .describe("Finds facts and older messages by meaning. When not set, they are found by their words."),
};

import { z } from "zod";

const OutputChars = z.int().min(200).max(4_000_000);

export const TimeoutSeconds = z.number().positive().max(86_400);

export const outputSettings = {
  max_process_chars: OutputChars.default(40_000).describe("What the journal keeps of one call's output."),
  max_result_chars: OutputChars.default(24_000).describe(
    "What the model sees of one result; never more than max_process_chars.",
  ),
  reduce_output: z.boolean().default(true).describe("Strip colours, cut long lines and fold repeats in shell output."),
  timeout_seconds: TimeoutSeconds.default(120).describe("One command; a call may give its own."),
  attachments: z.boolean().default(true).describe("Send the model the images that tools put in STINT_ATTACH_DIR."),
  max_attachment_bytes: z.int().positive().default(33_554_432).describe("One attachment."),
};

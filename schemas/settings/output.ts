import { z } from "zod";

export const outputSettings = {
  max_process_chars: z.int().min(200).default(40_000).describe("What the journal keeps of one call's output."),
  max_result_chars: z.int().min(200).default(24_000).describe("What the model sees of one result."),
  reduce_output: z.boolean().default(true).describe("Strip colours, cut long lines and fold repeats in shell output."),
  timeout_seconds: z.number().positive().max(86_400).default(120).describe("One command; a call may give its own."),
  attachments: z.boolean().default(true).describe("Send the model the images that tools put in STINT_ATTACH_DIR."),
  max_attachment_bytes: z.int().positive().default(33_554_432).describe("One attachment."),
};

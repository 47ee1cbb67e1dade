import { z } from "zod";

export const PathInput = z.string().min(1).max(4096).describe("Absolute, or relative to the working folder.");

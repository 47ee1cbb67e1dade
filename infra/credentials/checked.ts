import type { z } from "zod";
import { StintError } from "../../schemas/errors.ts";

/** Parses a value that may be secret: the error names it as `what`, and never shows it. */
export function checked<Shape extends z.ZodType>(shape: Shape, value: unknown, what: string): z.infer<Shape> {
  const { data, error } = shape.safeParse(value);
  if (!error) return data;
  const [issue] = error.issues;
  const field = issue?.path.length ? ` (${issue.path.join(".")})` : "";
  throw new StintError("invalid", "invalid_credential", `${what}${field} is not valid. ${issue?.message}.`);
}

import { StintError } from "../../schemas/errors.ts";
import type { ErrorFamily, RunFailure } from "../../schemas/run.ts";

/** Ends the run as `error`, in a known family. */
export class RunError extends StintError {
  readonly family: ErrorFamily;

  constructor({ family, code, message }: RunFailure, options?: ErrorOptions) {
    super("unavailable", code, message, options);
    this.family = family;
  }
}

import { existsSync } from "node:fs";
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

export function checkPresent(root: string): void {
  if (existsSync(root)) return;
  const message = `The folder ${root} does not exist. Put it back, or start again in a new space.`;
  throw new RunError({ family: "sandboxInfrastructure", code: "workdir_missing", message });
}

import { StintError } from "../../schemas/errors.ts";

export class CodeHostError extends StintError {
  /** Undefined when no answer came. */
  readonly status: number | undefined;

  constructor(status: number | undefined, kind: StintError["kind"], code: string, message: string) {
    super(kind, code, message);
    this.status = status;
  }
}

export const statusOf = (error: unknown): number | undefined =>
  error instanceof CodeHostError ? error.status : undefined;

import { messageOf } from "../../../schemas/errors.ts";
import { EXIT_CANCELLED } from "./exit-codes.ts";
import { say } from "./output.ts";

/** The first signal stops the work, and the command waits for its ending. A second one leaves at once. */
export function onInterrupt(what: string, stop: () => Promise<unknown>): void {
  let isStopping = false;
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => {
      if (isStopping) process.exit(EXIT_CANCELLED);
      isStopping = true;
      stop().catch((error: unknown) => {
        say(`stint: The ${what} was not stopped. ${messageOf(error)}`);
        process.exit(EXIT_CANCELLED);
      });
    });
  }
}

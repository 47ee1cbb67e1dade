import { userInfo } from "node:os";
import type { StartRun } from "../../../schemas/api/runs.ts";

/** Who is asking, and the model credentials in their environment. */
export async function caller(): Promise<Pick<StartRun, "author" | "credentials">> {
  const { callerCredentials } = await import("../../../schemas/credentials.ts");
  return { author: userName(), credentials: callerCredentials(process.env) };
}

function userName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return undefined;
  }
}

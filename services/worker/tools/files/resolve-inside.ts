import { isWithin, realPathOf, startingAt } from "../../../../infra/files/paths.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { CallContext } from "../tool.ts";

type Roots = Pick<CallContext, "root" | "workdir" | "scratchDir">;

/** The real path of what a file tool is asked to touch, which need not exist. Throws if it is outside the roots. */
export async function resolveInside(path: string, { workdir, root = workdir, scratchDir }: Roots): Promise<string> {
  const [real, realRoot] = await Promise.all([realPathOf(startingAt(workdir, path)), realPathOf(root)]);
  if (isWithin(real, realRoot) || isWithin(real, await realPathOf(scratchDir))) return real;
  const message = `${path} leads outside the working folder. Use a path in ${root} or in ${scratchDir}.`;
  throw new StintError("forbidden", "outside_root", message);
}

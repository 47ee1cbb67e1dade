import { Lanes } from "../../infra/async/lanes.ts";
import { recordSetup } from "../../infra/worktrees/create.ts";
import { openWorktree } from "../../infra/worktrees/manifest.ts";
import { spaceEntity } from "../../machines/space/space.ts";
import { lastChars } from "../../machines/text/cut.ts";
import { StintError } from "../../schemas/errors.ts";
import type { Place, RunSetup } from "../../schemas/run.ts";
import type { Worktree } from "../../schemas/worktree.ts";
import { copyFor } from "../common/places.ts";
import { Confinement, type Folders } from "./confinement.ts";
import { callContext } from "./harness/call-context.ts";
import type { Hold } from "./hold.ts";
import { checkPresent, RunError } from "./run-error.ts";
import { bash } from "./tools/bash.ts";
import { callTool } from "./tools/call-tool.ts";

const SETUP_SECONDS = 30 * 60;
const SHOWN_SETUP_CHARS = 500;

export interface Workplace extends Pick<RunSetup, "root" | "workdir" | "backend" | "notices"> {
  repositories: Worktree["repositories"];
}

const setups = new Lanes();

/** Gets the space's root ready. Undefined when that was interrupted. */
export async function openWorkplace(
  hold: Hold,
  scratchDir: string,
  isFirstRun: boolean,
): Promise<Workplace | undefined> {
  const { place } = hold.request;
  if (place.kind === "inPlace") {
    checkPresent(place.path);
    return { root: place.path, workdir: place.path, repositories: [], notices: [] };
  }
  const isReclaimed = place.lender && (await hold.bench.platform.entities.load(spaceEntity, place.lender)).isDeleted;
  return setups.run(place.path, async () => {
    // A fresh copy would lack the work of earlier runs, so one that is gone is an error.
    const worktree = await (
      isFirstRun && !isReclaimed ? copyFor(hold.bench.platform, place, hold.request.git) : openWorktree(place.path)
    ).catch(asRunError);
    hold.bench.platform.log.info(
      { runId: hold.request.runId, backend: worktree.backend, root: worktree.root },
      "worktree ready",
    );
    const isReady = worktree.setupDone || (await setUp(hold, place, { ...worktree, scratchDir }));
    return isReady ? { ...worktree, notices: [] } : undefined;
  });
}

/** The command is the user's own, so no guardrail applies. It runs the repository's code, so the sandbox does. */
async function setUp(
  hold: Hold,
  { setup: command, path }: Extract<Place, { kind: "copy" }>,
  folders: Folders,
): Promise<boolean> {
  if (!command) return true;
  const { signal, bench, request } = hold;
  const confinement = await Confinement.open(
    bench.platform,
    request,
    { ...folders, workdir: folders.root },
    { readOnly: false },
  );
  const processes = bench.processes.scope(hold.processes.owner, (each) => confinement.wrap(each));
  const call = {
    type: "toolCall",
    id: "setup",
    name: bash.name,
    input: { command, timeout_seconds: SETUP_SECONDS },
  } as const;
  const result = await callTool([bash], call, {
    ...callContext(hold, confinement, call.id),
    processes,
    maxResultChars: Infinity,
  });
  hold.watchdog.lapMs();
  if (signal.aborted) return false;
  if (result.isError) {
    const output = lastChars(result.output, SHOWN_SETUP_CHARS).replace(/\s+/g, " ");
    const message = `worktrees.setup failed. Mend the command, and start again in a new space. It ended with: ${output}`;
    throw new RunError({ family: "sandboxInfrastructure", code: "setup_failed", message });
  }
  await recordSetup(path);
  return true;
}

function asRunError(cause: unknown): never {
  if (!(cause instanceof StintError)) throw cause;
  throw new RunError({ family: "sandboxInfrastructure", code: cause.code, message: cause.message }, { cause });
}

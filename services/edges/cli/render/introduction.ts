import type { StartedRun } from "../../../../schemas/api/runs.ts";
import { formatLimits } from "../../format.ts";

const SHOWN_LEFT_OUT = 8;

/** What `stint run` says first: which model, limits, sandbox and folder apply. */
export function introduce({ outcome, run, settings, place, worktree, sandbox }: StartedRun): string {
  const { runId, spaceId, runs, workdir } = run;
  const heading = {
    started: `Run ${runId} in space ${spaceId}`,
    queued: `Run ${runId} waits its turn in space ${spaceId}`,
    existed: `Run ${runId} exists already, so no new one was started`,
    steered: `The agent is at work in run ${runId}, and gets this message at its next turn`,
  }[outcome];
  return [
    heading,
    `  agent    ${runs[0]?.agent.name}, in ${runs[0]?.mode} mode`,
    `  model    ${settings.model}${settings.adapter === "harness" ? "" : `, through ${settings.adapter}`}`,
    `  limits   ${formatLimits(settings)}`,
    `  sandbox  ${sandbox}${settings.network === "off" ? ", with no network" : ""}`,
    `  folder   ${workdir} (${place.kind === "inPlace" ? "in place" : describeCopy(worktree)})`,
    ...(worktree?.repositories ?? []).flatMap(leftOutOf),
  ].join("\n");
}

type Worktree = NonNullable<StartedRun["worktree"]>;

function describeCopy(worktree: Worktree | undefined): string {
  if (!worktree) return "missing";
  if (worktree.repositories.length === 0)
    return "empty, since this is no git repository; --in-place works here instead";
  return `a copy by ${worktree.backend}; see the work with stint diff, and take it with stint apply`;
}

function leftOutOf({ name, leftOut, leftOutCount }: Worktree["repositories"][number]): string[] {
  if (leftOutCount === 0) return [];
  const more = leftOutCount > SHOWN_LEFT_OUT ? ` and ${leftOutCount - SHOWN_LEFT_OUT} more` : "";
  return [
    `  ignored  left out of ${name}: ${leftOut.slice(0, SHOWN_LEFT_OUT).join(", ")}${more} (worktrees.include brings them along)`,
  ];
}

import { hash } from "node:crypto";
import type { Push, RefUpdate } from "../../schemas/code-host.ts";
import type { GuardedCall, Part } from "../guardrails/parts.ts";

const isNull = (id: string): boolean => /^0+$/.test(id);

/** The same refs, moved between the same commits, are the same push. */
export function pushIdOf({ repository, updates }: Push): string {
  const lines = updates.map(({ ref, from, to }) => `${ref} ${from} ${to}`).sort();
  return hash("sha256", JSON.stringify([repository, lines]));
}

/** Each ref in the plainest words that would push it, so that a rule such as `git push origin main` holds for any spelling. */
export function pushAsCall({ updates }: Push): GuardedCall {
  const parts = updates.map(({ ref, to }): Part => {
    const name = ref.replace(/^refs\/heads\/(?![-+]|refs\/)/, "");
    const words = ["git", "push", "origin", ...(isNull(to) ? ["--delete"] : []), name];
    return { text: words.join(" "), effect: "gitPush", words };
  });
  return { name: "git push", input: {}, parts };
}

/** The push as an approver should read it. */
export function describePush({ repository, updates }: Push): string {
  return [`Push to ${repository}`, ...updates.map(describeUpdate)].join("\n");
}

function describeUpdate({ ref, from, to }: RefUpdate): string {
  if (isNull(to)) return `delete ${ref}, which is at ${from}`;
  return isNull(from) ? `create ${ref} at ${to}` : `move ${ref} from ${from} to ${to}`;
}

/**
 * Whether a person who approved a command line has thereby approved this push. Each push that is written in the line
 * stands for one, and a deletion has to be written as one.
 */
export function isCoveredBy(line: readonly Part[], pushesMade: number, { updates }: Push): boolean {
  const written = line.filter(({ effect }) => effect === "gitPush");
  const deletes = written.some(({ words }) => words.some((word) => /^(-d$|--(delete|mirror|prune)$|\+?:.)/.test(word)));
  return pushesMade < written.length && (deletes || !updates.some(({ to }) => isNull(to)));
}

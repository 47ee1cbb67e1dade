import { resolve } from "node:path";
import { isWithin } from "../files/paths.ts";
import { ruleFor, type SandboxPolicy, SHARED_TEMP } from "./policy.ts";

export type SandboxViolation = {
  /** `setup` is the sandbox itself failing to start the command. */
  kind: "write" | "read" | "network" | "setup";
  path?: string;
  /** The line of output that shows it. */
  evidence: string;
};

const SETUP = /^(bwrap|sandbox-exec): (?!execvp)/;
const READ_ONLY = /read-only file system|\bEROFS\b/i;
const NOT_PERMITTED = /operation not permitted|\bEPERM\b/i;
const UNREACHABLE = /no such file or directory|permission denied|\bENOENT\b|\bEACCES\b/i;
const OFFLINE =
  /network is unreachable|could not resolve|failure in name resolution|\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND)\b/i;
/** In quotes, or up to the next space or colon. One that starts the line names the program that complains. */
const PATH = /(?<=['"‘`])\/[^'"’`]+|(?<=\s|unix:\/\/)\/[^\s:,]+/g;

const TAIL_CHARS = 64_000;
const LINE_CHARS = 1000;

/**
 * Reads the output of a sandboxed command that has failed, for the sign of having run into the sandbox. The kernel
 * reports none, so this goes by the wording of common programs, and asks the policy about the paths that they name.
 */
export function findViolation(output: string, policy: SandboxPolicy): SandboxViolation | undefined {
  for (const line of output.slice(-TAIL_CHARS).split("\n")) {
    const evidence = line.slice(0, LINE_CHARS).trim();
    const violation = violationIn(evidence, policy);
    if (violation) return { ...violation, evidence };
  }
  return undefined;
}

function violationIn(line: string, policy: SandboxPolicy): Omit<SandboxViolation, "evidence"> | undefined {
  if (SETUP.test(line)) return { kind: "setup" };
  if (!policy.network && OFFLINE.test(line)) return { kind: "network" };
  const paths = (line.match(PATH) ?? []).map((path) => resolve(path)).toReversed();
  const unwritable = paths.find((path) => ruleFor(policy.rules, path)?.access !== "write");
  if (READ_ONLY.test(line)) return { kind: "write", path: unwritable };

  const hidden = paths.find((path) => isHidden(path, policy));
  if (hidden && (UNREACHABLE.test(line) || NOT_PERMITTED.test(line))) return { kind: "read", path: hidden };
  return unwritable && NOT_PERMITTED.test(line) ? { kind: "write", path: unwritable } : undefined;
}

function isHidden(path: string, { rules, concealed }: SandboxPolicy): boolean {
  const rule = ruleFor(rules, path);
  if (rule?.access !== "hidden") return false;
  // A command has a /tmp of its own, in which a file may simply be missing.
  return rule.path !== SHARED_TEMP || concealed.some((folder) => isWithin(path, folder));
}

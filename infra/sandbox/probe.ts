import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { execa } from "execa";
import { CONFINEMENT } from "./bubblewrap.ts";

export type Sandbox = { kind: "bubblewrap" | "seatbelt"; program: string } | { kind: "none"; reason: string };

const SEATBELT = "/usr/bin/sandbox-exec";

/** Finds the host's sandbox and runs a command in it, since one that is installed is often not allowed to work. */
export async function probeSandbox(searchPath: string = process.env.PATH ?? ""): Promise<Sandbox> {
  if (process.platform === "darwin") {
    const remedy = "Start Stint outside any other sandbox.";
    return tryOut({ kind: "seatbelt", program: SEATBELT }, ["-p", "(version 1) (allow default)"], remedy);
  }
  if (process.platform !== "linux") return { kind: "none", reason: `There is no sandbox for ${process.platform}.` };

  const candidates = searchPath.split(":").map((folder) => join(folder, "bwrap"));
  const program = candidates.find((path) => isAbsolute(path) && existsSync(path));
  if (!program) return { kind: "none", reason: "bwrap is not on the PATH. Install the bubblewrap package." };
  const remedy = "Allow it to make user namespaces, which containers and AppArmor often forbid.";
  return tryOut({ kind: "bubblewrap", program }, CONFINEMENT, remedy);
}

async function tryOut(sandbox: Sandbox & { program: string }, options: string[], remedy: string): Promise<Sandbox> {
  const trial = await execa(sandbox.program, [...options, "/bin/sh", "-c", ":"], {
    cwd: "/",
    reject: false,
    timeout: 10_000,
  });
  if (!trial.failed) return sandbox;
  const cause = trial.stderr.split("\n")[0] || (trial.code ?? "it failed without a word");
  return { kind: "none", reason: `${sandbox.program} does not work here (${cause}). ${remedy}` };
}

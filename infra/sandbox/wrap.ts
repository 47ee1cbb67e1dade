import { StintError } from "../../schemas/errors.ts";
import { bubblewrapOptions } from "./bubblewrap.ts";
import type { CommandLine, SandboxPolicy } from "./policy.ts";
import type { Sandbox } from "./probe.ts";
import { seatbeltOptions } from "./seatbelt.ts";

/**
 * The command line that runs `command` in the sandbox. Start it in `cwd`, with `policy.env` in its environment.
 * Under bubblewrap every process of the command ends when the first one does, or when the one that started it dies.
 */
export function wrap(sandbox: Sandbox, command: CommandLine & { cwd: string }, policy: SandboxPolicy): CommandLine {
  if (sandbox.kind === "none") {
    if (policy.network) return { file: command.file, args: command.args };
    throw new StintError("invalid", "sandbox_needed", `network: off needs a sandbox. ${sandbox.reason}`);
  }
  const options = sandbox.kind === "bubblewrap" ? bubblewrapOptions(policy, command.cwd) : seatbeltOptions(policy);
  return { file: sandbox.program, args: [...options, "--", command.file, ...command.args] };
}

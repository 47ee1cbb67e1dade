import type { Command } from "../processes/scope.ts";

/** What makes a program load code or write files before its own first line runs. */
const LOADER_VARIABLE = /^(LD_|DYLD_|MALLOC_|GLIBC_TUNABLES$|GCONV_PATH$|LOCPATH$|NLSPATH$)/;

/**
 * Gives loader variables to the command alone. In the environment of the sandbox's own program, which is not confined
 * yet when it starts, they would run a library from the agent's root outside the sandbox.
 */
export function deferLoaderVariables(command: Command): Command {
  const entries = Object.entries(command.env);
  const deferred = entries.filter(([name]) => LOADER_VARIABLE.test(name)).map(([name, value]) => `${name}=${value}`);
  if (deferred.length === 0) return command;
  return {
    ...command,
    file: "/usr/bin/env",
    args: [...deferred, command.file, ...command.args],
    env: Object.fromEntries(entries.filter(([name]) => !LOADER_VARIABLE.test(name))),
  };
}

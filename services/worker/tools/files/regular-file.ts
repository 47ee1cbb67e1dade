import { type Stats, constants } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { orMissing } from "../../../../infra/files/paths.ts";
import { StintError } from "../../../../schemas/errors.ts";

export function notFound(name: string): StintError {
  return new StintError("notFound", "file_not_found", `${name} does not exist. Check the path.`);
}

export function refuseUnlessRegular(stats: Stats, name: string): void {
  if (stats.isFile()) return;
  const kind = stats.isDirectory() ? "a folder" : "a pipe, socket or device";
  throw new StintError("invalid", "not_a_file", `${name} is ${kind}. Give the path of a regular file.`);
}

/** Opens a resolved path for reading, without waiting on a pipe or a device. Messages call it `name`. */
export async function withRegularFile<Value>(
  realPath: string,
  name: string,
  use: (file: FileHandle, stats: Stats) => Promise<Value>,
): Promise<Value> {
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
  const file = await orMissing(open(realPath, flags));
  if (!file) throw notFound(name);
  try {
    const stats = await file.stat();
    refuseUnlessRegular(stats, name);
    return await use(file, stats);
  } finally {
    await file.close();
  }
}

import * as acp from "@agentclientprotocol/sdk";
import { toText } from "../../../infra/files/byte-string.ts";
import { type CallKind, whyNoSuchCall } from "../../../machines/adapters/calls.ts";
import { messageOf, StintError } from "../../../schemas/errors.ts";
import { changeFiles } from "../tools/files/change-files.ts";
import { readByteString } from "../tools/files/file-text.ts";
import { resolveInside } from "../tools/files/resolve-inside.ts";
import type { Assignment } from "./driver.ts";

export function readTextFile(
  { path, line, limit }: acp.ReadTextFileRequest,
  assignment: Assignment,
): Promise<acp.ReadTextFileResponse> {
  return withFile(path, "read", assignment, async (realPath) => {
    const lines = toText(await readByteString(realPath, path)).split(/(?<=\n)/);
    const start = Math.max(0, (line ?? 1) - 1);
    return { content: lines.slice(start, start + (limit ?? Infinity)).join("") };
  });
}

export function writeTextFile({ path, content }: acp.WriteTextFileRequest, assignment: Assignment): Promise<void> {
  return withFile(path, "edit", assignment, async (realPath) => {
    await changeFiles([{ realPath, name: path, content: Buffer.from(content) }]);
  });
}

/** These requests are served by Stint's own process, which no sandbox holds, so they go by the file tools' rules. */
async function withFile<Result>(
  path: string,
  kind: CallKind,
  { request, setup }: Assignment,
  use: (realPath: string) => Promise<Result>,
): Promise<Result> {
  try {
    const objection = whyNoSuchCall(kind, request);
    if (objection) throw new Error(objection);
    return await use(await resolveInside(path, setup));
  } catch (error) {
    if (error instanceof StintError && error.kind === "notFound") throw acp.RequestError.resourceNotFound(path);
    throw acp.RequestError.invalidParams(undefined, messageOf(error));
  }
}

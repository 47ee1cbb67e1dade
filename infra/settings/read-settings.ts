import { readFileSync, statSync } from "node:fs";
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { checkInput } from "../../schemas/explain.ts";
import { WorkspaceSettings } from "../../schemas/settings/workspace.ts";

const MAX_FILE_BYTES = 1024 * 1024;

/** Reads stint.yaml. Any fault is refused with file, line and remedy. */
export function readSettings(path: string): WorkspaceSettings {
  const lines = new LineCounter();
  const refuse = (offset: number, reason: string): StintError =>
    new StintError("invalid", "settings_invalid", `${path}:${lines.linePos(offset).line}: ${reason}`);

  const document = parseDocument(readText(path), { lineCounter: lines, prettyErrors: false, merge: true });
  const [syntax] = [...document.errors, ...document.warnings];
  if (syntax) throw refuse(syntax.pos[0], `${syntax.message}. Mend the YAML there.`);

  const checked = checkInput(WorkspaceSettings, valueOf(document, refuse));
  if ("value" in checked) return checked.value;
  throw refuse(offsetOf(document, checked.problem.path), checked.problem.message);
}

function readText(path: string): string {
  try {
    if (statSync(path).size > MAX_FILE_BYTES) throw new Error("it is larger than 1 MiB");
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (cause) {
    const message = `Cannot read ${path} (${messageOf(cause)}). It must be a readable UTF-8 file of at most 1 MiB.`;
    throw new StintError("invalid", "settings_unreadable", message, { cause });
  }
}

function valueOf(document: Document, refuse: (offset: number, reason: string) => StintError): unknown {
  // A heading with nothing under it, such as an agent with no settings of its own, is an empty set of settings.
  visit(document, {
    Pair(_key, pair) {
      if (isScalar(pair.value) && pair.value.value === null && pair.value.source === "")
        pair.value = document.createNode({});
    },
  });
  try {
    return document.toJS() ?? {};
  } catch (error) {
    throw refuse(0, `${messageOf(error)}. Mend the YAML.`);
  }
}

/** The deepest key on the path that the file has. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  for (let depth = path.length; depth > 0; depth--) {
    const parent: unknown = document.getIn(path.slice(0, depth - 1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === String(path[depth - 1]))?.key
      : document.getIn(path.slice(0, depth), true);
    if (isNode(node) && node.range) return node.range[0];
  }
  return 0;
}

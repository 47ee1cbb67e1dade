import { readFileSync, statSync } from "node:fs";
import {
  type Document,
  type ErrorCode,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  parseDocument,
  visit,
} from "yaml";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { checkInput, type Problem } from "../../schemas/explain.ts";
import { AgentLayer } from "../../schemas/settings/agent.ts";
import { WorkspaceSettings } from "../../schemas/settings/workspace.ts";

const MAX_FILE_BYTES = 1024 * 1024;

/** For the faults that people make most, and where the parser speaks to programmers. */
const SYNTAX_REMEDIES: Partial<Record<ErrorCode, string>> = {
  DUPLICATE_KEY: "This key stands here a second time. Keep one of the two.",
  TAB_AS_INDENT: "YAML does not allow a tab here. Indent with spaces.",
  MULTIPLE_DOCS: "A second YAML document starts here. Remove the --- line.",
  BLOCK_AS_IMPLICIT_KEY:
    'A value holds ": ", or the next line is indented too far. Quote the value, or mend the indentation.',
};

/** Reads stint.yaml. Any fault is refused with file, line and remedy, also one that only `faultIn` can see. */
export function readSettings(
  path: string,
  faultIn?: (settings: WorkspaceSettings) => Problem | undefined,
): WorkspaceSettings {
  const text = readText(path).replace(/\r\n?/g, "\n");
  const lines = new LineCounter();
  const lineAt = (offset: number): string => text.split("\n")[lines.linePos(offset).line - 1] ?? "";
  const refuse = (offset: number, reason: string): StintError => {
    const { line } = lines.linePos(offset);
    return new StintError("invalid", "settings_invalid", `${path}:${line}: ${reason}${pasteHint(lineAt(offset))}`);
  };

  const document = parseDocument(text, { lineCounter: lines, prettyErrors: false, merge: true });
  const [syntax] = [...document.errors, ...document.warnings];
  if (syntax) {
    const [offset] = syntax.pos;
    throw refuse(offset, SYNTAX_REMEDIES[syntax.code] ?? `${syntax.message}. ${remedyFor(lineAt(offset))}`);
  }

  const checked = checkInput(WorkspaceSettings, valueOf(document, refuse));
  const refuseAt = ({ path: where, message }: Problem): StintError =>
    refuse(offsetOf(document, where), misplaced(where) ?? message);
  if ("problem" in checked) throw refuseAt(checked.problem);
  const problem = faultIn?.(checked.value);
  if (problem) throw refuseAt(problem);
  return checked.value;
}

/** A cron pattern, a negation and an expression all use signs that YAML reads as its own. */
function remedyFor(line: string): string {
  const [, sign] = /[:\-[,] *([*!@])/.exec(line) ?? [];
  if (sign) return `Put quotes around a value that starts with ${sign}.`;
  return line.includes("${{") ? "Put quotes around a value that holds ${{ }}." : "Mend the YAML there.";
}

/** What comes along when settings are copied from a web page or a chat. */
function pasteHint(line: string): string {
  if (line.startsWith("```")) return " Remove the ``` lines, which are Markdown.";
  return line.includes("\u00a0") ? " This line holds a no-break space: type a plain one." : "";
}

function misplaced([key, ...deeper]: PropertyKey[]): string | undefined {
  const isAgentSetting = typeof key === "string" && Object.hasOwn(AgentLayer.shape, key);
  if (deeper.length > 0 || !isAgentSetting || Object.hasOwn(WorkspaceSettings.shape, key)) return undefined;
  return `${key} is an agent's setting. Indent it under defaults:, or under an agent's name.`;
}

function readText(path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > MAX_FILE_BYTES) throw new Error("it is larger than 1 MiB");
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (cause) {
    const message = `Cannot read ${path} (${messageOf(cause)}). It must be a readable UTF-8 file of at most 1 MiB.`;
    throw new StintError("invalid", "settings_unreadable", message, { cause });
  }
}

function valueOf(document: Document, refuse: (offset: number, reason: string) => StintError): unknown {
  const anchors = new Set<string>();
  // A heading with nothing under it, such as an agent with no settings of its own, is an empty set of settings.
  visit(document, {
    Pair(_key, pair) {
      if (isScalar(pair.value) && pair.value.value === null && pair.value.source === "")
        pair.value = document.createNode({});
      keepNumbersAsTyped(pair);
    },
    Alias(_key, alias) {
      if (!anchors.has(alias.source)) {
        const reason = `*${alias.source} names no anchor above it. Define &${alias.source}, or quote the value.`;
        throw refuse(alias.range?.[0] ?? 0, reason);
      }
    },
    Value(_key, { anchor }) {
      if (anchor) anchors.add(anchor);
    },
  });
  try {
    return document.toJS() ?? {};
  } catch (error) {
    throw refuse(0, `${messageOf(error)}. Mend the YAML.`);
  }
}

/** Variables and arguments reach a program as text, where 1.10 is not 1.1, and 007 is not 7. */
function keepNumbersAsTyped({ key, value }: Pair): void {
  const name = isScalar(key) ? key.value : undefined;
  const variables = name === "env" && isMap(value) ? value.items.map((pair) => pair.value) : [];
  const words = (name === "args" || name === "command") && isSeq(value) ? value.items : [];
  for (const node of [...variables, ...words]) {
    if (!isScalar(node) || typeof node.value !== "number") continue;
    if (words.length > 0 || node.source !== String(node.value)) node.value = node.source;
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

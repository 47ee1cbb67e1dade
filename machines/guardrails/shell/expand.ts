import type { BraceExpansionPart, ParameterExpansionPart, SyntaxNode, Word, WordPart } from "unbash";
import { ANY, isKnown, NAME } from "../words.ts";
import { assign, lookUp, type State } from "./state.ts";

/** Between the fields of a word while it is being expanded. */
const BREAK = "\u0002";
const MAX_ALTERNATIVES = 256;
const MAX_BRACE_CHARS = 1000;
const MAX_WORD_CHARS = 2_000_000;

export type Expander = {
  state: State;
  /** Reads the commands in a node. For a command substitution it gives their output. */
  scan(node: SyntaxNode): string;
  /** Keeps count of the work, and gives up on a line that would take long to read. */
  spend(cost: number): void;
};

/** The arguments that a word becomes. */
export function fieldsOf(word: Word, shell: Expander): string[] {
  let alternatives = [""];
  for (const part of word.parts ?? [undefined]) {
    const endings =
      part?.type === "BraceExpansion"
        ? bracesOf(part, shell)
        : [part ? expandPart(part, shell, false) : plain(word.value)];
    alternatives = alternatives.flatMap((start) => endings.map((ending) => bounded(start + ending)));
    shell.spend(alternatives.length);
    if (alternatives.length > MAX_ALTERNATIVES) alternatives = [ANY];
  }
  const keepsEmpty = /["']/.test(word.text) && !word.text.includes("@");
  const fields = alternatives.flatMap((text) => (text === "" && keepsEmpty ? [""] : text.split(BREAK).filter(Boolean)));
  return /^[~{]/.test(word.text) ? fields.map((field) => withHome(field, shell.state)) : fields;
}

/** A word where the shell does not split it, as in an assignment. */
export function textOf(word: Pick<Word, "text" | "value" | "parts">, shell: Expander): string {
  const text = word.parts ? quoted(word.parts, shell).replaceAll(BREAK, " ") : plain(word.value);
  return word.text.startsWith("~") ? withHome(text, shell.state) : text;
}

const plain = (text: string): string => text.replaceAll(BREAK, NAME);
const bounded = (text: string): string => (text.length > MAX_WORD_CHARS ? ANY : text);

function quoted(parts: readonly WordPart[], shell: Expander): string {
  return parts.reduce((text, part) => bounded(text + expandPart(part, shell, true)), "");
}

function withHome(field: string, state: State): string {
  return field.replace(/^~[^/]*/, (tilde) => (tilde === "~" ? (lookUp(state, "HOME")?.[0] ?? ANY) : `/home/${tilde}`));
}

function expandPart(part: WordPart, shell: Expander, inQuotes: boolean): string {
  const spread = (values: readonly string[]): string => {
    const text = values.map(plain).join(BREAK);
    shell.spend(values.length + text.length / 100);
    if (inQuotes) return text;
    return shell.state.variables.has("IFS") && isKnown(text) ? ANY : globbed(text.replaceAll(/\s+/g, BREAK));
  };
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return plain(part.value);
    case "DoubleQuoted":
    case "LocaleString":
      return quoted(part.parts, shell);
    case "SimpleExpansion":
      return spread(variable(part.text.slice(1), shell.state) ?? [ANY]);
    case "ParameterExpansion":
      return spread(parameter(part, shell));
    case "CommandExpansion":
      return spread([shell.scan(part).trimEnd()]);
    case "ProcessSubstitution":
      shell.scan(part);
      return "/dev/fd/63";
    case "BraceExpansion":
      shell.scan(part);
      return part.parts ? ANY : plain(part.text);
    default:
      shell.scan(part);
      return NAME;
  }
}

const globbed = (text: string): string => text.replaceAll(/[*?]|\[[^[\]]*\]/g, NAME);

function variable(name: string, state: State): readonly string[] | undefined {
  const value = lookUp(state, name);
  return name === "@" || name === "*" ? value : value?.slice(0, 1);
}

function parameter(part: ParameterExpansionPart, shell: Expander): readonly string[] {
  const { parameter: name, index, prefix, operation } = part;
  const isWholeArray = index?.text === "@" || index?.text === "*";
  const value = isWholeArray ? lookUp(shell.state, name) : variable(name, shell.state);
  const isSimple = prefix === undefined && (index === undefined || isWholeArray);
  if (isSimple && operation?.type === "Default") {
    shell.spend(shell.state.variables.size);
    const fallback = textOf(operation.operand, shell);
    const isSet = value !== undefined && value.join("") !== "";
    if (operation.operator.endsWith("?")) return value ?? [ANY];
    if (operation.operator.endsWith("+")) return [isSet && isKnown(value.join("")) ? fallback : ANY];
    if (!isSet && operation.operator.endsWith("=")) shell.state = assign(shell.state, name, [fallback]);
    return isSet ? value : [fallback];
  }
  shell.scan(part);
  if (prefix === "#") return [NAME];
  if (!isSimple || value === undefined) return [ANY];
  if (operation === undefined) return value;
  // Cutting off an extension, or all up to the last slash, leads out of no folder that the whole is in.
  const isInside = value.every((text) => !text.includes(ANY) && !/^\/|\.\./.test(text));
  const keepsPlace =
    operation.type === "Remove" && (operation.operator.startsWith("%") ? isInside : operation.operand.text === "*/");
  return [keepsPlace ? NAME : ANY];
}

function bracesOf(part: BraceExpansionPart, shell: Expander): string[] {
  shell.scan(part);
  if (/["'`$\\]/.test(part.text) || part.text.length > MAX_BRACE_CHARS) return [ANY];
  let texts = [plain(part.text)];
  for (;;) {
    const next = texts.flatMap((text) => {
      const [whole, inner] = /\{([^{}]*)\}/.exec(text) ?? [];
      if (whole === undefined || inner === undefined) return [text];
      return (inner.includes(",") ? inner.split(",") : [NAME]).map((choice) => text.replace(whole, () => choice));
    });
    shell.spend(next.length);
    if (next.length > MAX_ALTERNATIVES) return [ANY];
    if (next.join() === texts.join()) return [...new Set(texts.map(globbed))];
    texts = next;
  }
}

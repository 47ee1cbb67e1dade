import { data, Evaluator, type Expr, Lexer, Parser } from "@actions/expressions";
import * as ast from "@actions/expressions/ast";
import { truthy } from "@actions/expressions/result";
import { messageOf, StintError } from "../../schemas/errors.ts";

/** Quotes may hold braces. */
const PLACEHOLDER = /\$\{\{((?:'[^']*'|[^'])*?)\}\}/;
const NAMES = ["steps", "inputs", "event", "item", "index", "pipeline"];
const STATUS_FUNCTIONS = ["success", "failure", "always"] as const;

export interface Expression {
  source: string;
  tree: Expr;
  /** Each name that it reads, with the fixed keys after it: steps.fix.answer is ["steps", "fix", "answer"]. */
  paths: string[][];
  callsStatusFunction: boolean;
}

export interface Scope {
  steps?: (name: string) => unknown;
  inputs?: unknown;
  event?: unknown;
  item?: unknown;
  index?: number;
  pipeline?: unknown;
  /** How the steps before it went. */
  success?: boolean;
  failure?: boolean;
}

function faulty(message: string): StintError {
  return new StintError("invalid", "expression_invalid", message);
}

/** Parses GitHub Actions' expression language, which has no side effects and no loops. */
function parse(text: string): Expression {
  const source = text.trim();
  try {
    const functions = STATUS_FUNCTIONS.map((name) => ({ name, minArgs: 0, maxArgs: 0 }));
    const tree = new Parser(new Lexer(source).lex().tokens, NAMES, functions).parse() as Expr | undefined;
    if (!tree) throw new Error("It is empty");
    const nodes = nodesIn(tree);
    const called = nodes.flatMap((node) => (node instanceof ast.FunctionCall ? node.functionName.lexeme : []));
    const callsStatusFunction = STATUS_FUNCTIONS.some((name) => called.some((each) => each.toLowerCase() === name));
    return { source, tree, paths: nodes.map(pathOf).filter((path) => path !== undefined), callsStatusFunction };
  } catch (error) {
    const remedy = `Write text in 'single quotes', and start a name with one of: ${NAMES.join(", ")}`;
    throw faulty(`Cannot read the expression "${source.slice(0, 80)}" (${messageOf(error).slice(0, 120)}). ${remedy}`);
  }
}

/** Does not look inside a path. */
function nodesIn(node: Expr): Expr[] {
  const children = pathOf(node) ? [] : Object.values(node).flat();
  return [node, ...children.filter((child) => child instanceof ast.Expr).flatMap(nodesIn)];
}

function pathOf(node: Expr): string[] | undefined {
  if (node instanceof ast.ContextAccess) return [node.name.lexeme.toLowerCase()];
  if (!(node instanceof ast.IndexAccess && node.index instanceof ast.Literal)) return undefined;
  return pathOf(node.expr)?.concat(node.index.literal.coerceString());
}

/** Splits a text into its fixed parts and its `${{ }}` placeholders. */
function partsOf(template: string): (string | Expression)[] {
  return template.split(PLACEHOLDER).flatMap((part, index): (string | Expression)[] => {
    if (index % 2 === 1) return [parse(part)];
    if (part.includes("${{")) throw faulty("A ${{ is never closed. Add }}, or mend the quotes inside it");
    return part ? [part] : [];
  });
}

/** For settings that are one expression, where the braces may be left out. */
export function parseBare(text: string): Expression {
  if (!text.includes("${{")) return parse(text);
  const [only, ...rest] = partsOf(text.trim());
  if (typeof only === "object" && rest.length === 0) return only;
  throw faulty("Put the whole of it inside one ${{ }}, or leave the braces out");
}

/** The placeholders in a value, at any depth. */
export function expressionsIn(value: unknown): Expression[] {
  if (typeof value === "string") return partsOf(value).filter((part) => typeof part !== "string");
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(expressionsIn) : [];
}

/** Every item of a for_each may read the same large value, which is converted once. */
const converted = new WeakMap<object, data.ExpressionData>();

function toData(value: unknown): data.ExpressionData {
  const convert = (): data.ExpressionData => JSON.parse(JSON.stringify(value ?? null), data.reviver);
  if (typeof value !== "object" || value === null) return convert();
  const result = converted.get(value) ?? convert();
  converted.set(value, result);
  return result;
}

function run<Result>(
  { source, tree, paths }: Expression,
  scope: Scope,
  read: (value: data.ExpressionData) => Result,
): Result {
  const functions = new Map(
    STATUS_FUNCTIONS.map((name) => {
      const call = (): data.ExpressionData => toData(name === "always" || (scope[name] ?? name === "success"));
      return [name, { name, minArgs: 0, maxArgs: 0, call }];
    }),
  );
  try {
    const steps = new data.Dictionary();
    const context = new data.Dictionary({ key: "steps", value: steps });
    for (const [name = "", key = ""] of paths) {
      if (name === "steps") steps.add(key, toData(scope.steps?.(key)));
      else context.add(name, toData(scope[name as keyof Scope]));
    }
    return read(new Evaluator(tree, context, functions).evaluate());
  } catch (error) {
    throw faulty(`The expression "${source.slice(0, 80)}" failed: ${messageOf(error).slice(0, 200)}.`);
  }
}

export function evaluate(expression: Expression, scope: Scope): unknown {
  return run(expression, scope, (value): unknown => JSON.parse(JSON.stringify(value, data.replacer)));
}

export function holds(condition: string | boolean | undefined, scope: Scope): boolean {
  return typeof condition === "string" ? run(parseBare(condition), scope, truthy) : (condition ?? true);
}

/** Fills in a text's placeholders, in one pass: what a value brings along is never read as one. */
export function renderText(template: string, scope: Scope): string {
  return partsOf(template)
    .map((part) => (typeof part === "string" ? part : (evaluate(part, scope) ?? "")))
    .map((value) => (typeof value === "string" ? value : JSON.stringify(value)))
    .join("");
}

/** Like `renderText`, at any depth. A text that is one placeholder keeps its value's type. */
export function renderValue(value: unknown, scope: Scope): unknown {
  if (Array.isArray(value)) return value.map((each) => renderValue(each, scope));
  if (typeof value === "object" && value !== null) return renderValues(value, scope);
  if (typeof value !== "string") return value;
  const [only, ...rest] = partsOf(value);
  return typeof only === "object" && rest.length === 0 ? evaluate(only, scope) : renderText(value, scope);
}

export function renderValues(values: object, scope: Scope): Record<string, unknown> {
  return Object.fromEntries(Object.entries(values).map(([key, each]) => [key, renderValue(each, scope)]));
}

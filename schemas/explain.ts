import { distance } from "fastest-levenshtein";
import { z } from "zod";
import { StintError } from "./errors.ts";

export interface Problem {
  /** Where the wrong value or key stands. */
  path: PropertyKey[];
  message: string;
}

const MAX_TYPO_DISTANCE = 3;
const MAX_SHOWN_CHARS = 40;

/** Checks input that a person wrote, and puts its first fault into one line that says how to mend it. */
export function checkInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): { value: z.output<Schema> } | { problem: Problem } {
  const parsed = schema.safeParse(input, { error: describe });
  if (parsed.success) return { value: parsed.data };
  const issue = firstOf(parsed.error.issues);
  const path = issue?.path ?? [];
  if (issue?.code === "unrecognized_keys") {
    return {
      problem: {
        path: [...path, ...issue.keys.slice(0, 1)],
        message: `${issue.message}${issue.message.endsWith("?") ? "" : "."}`,
      },
    };
  }
  const reason = issue?.code === "invalid_key" ? issue.issues[0]?.message : issue?.message;
  return { problem: { path, message: `${path.length > 0 ? path.join(".") : "The input"}: ${reason}.` } };
}

/** The input of a request, checked. */
export function accepted<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const checked = checkInput(schema, input);
  if ("problem" in checked) throw new StintError("invalid", "request_invalid", checked.problem.message);
  return checked.value;
}

/** A misspelt key also makes a required one missing, and explains more. In a union, the branch that got furthest does. */
function firstOf(issues: z.core.$ZodIssue[]): z.core.$ZodIssue | undefined {
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  if (issue?.code !== "invalid_union") return issue;
  const branches = issue.errors.filter((branch) => branch.some((each) => each.path.length > 0 || !isWrongKind(each)));
  const inner = firstOf(branches.toSorted((a, b) => a.length - b.length)[0] ?? []);
  return inner ? { ...inner, path: [...issue.path, ...inner.path] } : issue;
}

function isWrongKind({ code }: z.core.$ZodIssue): boolean {
  return code === "invalid_type" || code === "invalid_value";
}

const KINDS: Record<string, string> = {
  int: "a whole number",
  number: "a number",
  string: "text",
  boolean: "true or false",
  array: "a list",
  object: "a set of key: value lines",
  record: "a set of key: value lines",
};

const UNITS: Record<string, string> = { string: "character", array: "item" };

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys":
      return unknownKey(issue.keys[0] ?? "", issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : []);
    case "invalid_type":
      return `Give ${KINDS[issue.expected] ?? issue.expected}${issue.input === undefined ? "" : `, not ${shown(issue.input)}`}`;
    case "invalid_value":
      return `Give one of ${issue.values.join(", ")}, not ${shown(issue.input)}`;
    case "too_big":
      return bound(issue, issue.inclusive ? "at most" : "less than", issue.maximum);
    case "too_small":
      return bound(issue, issue.inclusive ? "at least" : "more than", issue.minimum);
    case "invalid_union":
      return `Give one of the forms that the reference lists, not ${shown(issue.input)}`;
    default:
      return undefined;
  }
}

function bound(
  { origin, input }: { origin: string; input?: unknown },
  relation: string,
  limit: number | bigint,
): string {
  const unit = UNITS[origin];
  return `Give ${relation} ${limit}${unit ? ` ${unit}${limit === 1 ? "" : "s"}` : `, not ${shown(input)}`}`;
}

function unknownKey(key: string, known: string[]): string {
  return `Unknown setting ${shown(key)}. ${remedyForName(key, known)}`;
}

/** For a name that is not one of the known. */
export function remedyForName(key: string, known: string[]): string {
  const distanceTo = (name: string): number =>
    distance(key.slice(0, MAX_SHOWN_CHARS).toLowerCase(), name.toLowerCase());
  const [closest] = known.toSorted((a, b) => distanceTo(a) - distanceTo(b));
  return closest && distanceTo(closest) <= Math.min(MAX_TYPO_DISTANCE, key.length / 2)
    ? `Did you mean ${closest}?`
    : `Remove it, or use one of: ${known.join(", ")}`;
}

/** Short, and never the contents of a list or object, which could hold a key. */
function shown(value: unknown): string {
  if (value === null) return "nothing";
  if (Array.isArray(value)) return "a list";
  if (typeof value === "object") return Object.keys(value).length > 0 ? "a set of keys" : "nothing";
  if (typeof value === "number") return String(value);
  return JSON.stringify(typeof value === "string" ? value.slice(0, MAX_SHOWN_CHARS) : value) ?? "nothing";
}

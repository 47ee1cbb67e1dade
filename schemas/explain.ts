import { distance } from "fastest-levenshtein";
import { z } from "zod";

export interface Problem {
  /** Where the wrong value or key stands. */
  path: PropertyKey[];
  message: string;
}

const MAX_TYPO_DISTANCE = 3;

/** Checks input that a person wrote, and puts its first fault into one line that says how to mend it. */
export function checkInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): { value: z.output<Schema> } | { problem: Problem } {
  const parsed = schema.safeParse(input, { error: describe });
  if (parsed.success) return { value: parsed.data };
  const [issue] = parsed.error.issues;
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

const KINDS: Record<string, string> = {
  int: "a whole number",
  number: "a number",
  string: "text",
  boolean: "true or false",
  array: "a list",
  object: "a set of key: value lines",
  record: "a set of key: value lines",
};

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys":
      return unknownKey(issue.keys[0] ?? "", issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : []);
    case "invalid_type":
      return `Give ${KINDS[issue.expected] ?? issue.expected}${issue.input === undefined ? "" : `, not ${shown(issue.input)}`}`;
    case "invalid_value":
      return `Give one of ${issue.values.join(", ")}, not ${shown(issue.input)}`;
    case "too_big":
      return issue.origin === "string"
        ? `Give at most ${issue.maximum} characters`
        : `Give at most ${issue.maximum}, not ${shown(issue.input)}`;
    case "too_small":
      return issue.origin === "number"
        ? `Give ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}, not ${shown(issue.input)}`
        : undefined;
    default:
      return undefined;
  }
}

function unknownKey(key: string, known: string[]): string {
  const [closest] = known.toSorted((a, b) => distance(key, a) - distance(key, b));
  const remedy =
    closest && distance(key, closest) <= MAX_TYPO_DISTANCE
      ? `Did you mean ${closest}?`
      : `Remove it, or use one of: ${known.join(", ")}`;
  return `Unknown setting ${JSON.stringify(key)}. ${remedy}`;
}

/** Short, and never the contents of a list or object, which could hold a key. */
function shown(value: unknown): string {
  if (value === null) return "nothing";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a set of keys";
  return JSON.stringify(value)?.slice(0, 40) ?? "nothing";
}

import { StintError } from "../../schemas/errors.ts";
import { type TodoItem, TodoList } from "../../schemas/events/space.ts";

/** What a person's raw text asks for. `text` is what is left for the agent. */
export type Command =
  | { kind: "message"; text: string }
  | { kind: "todo"; text: string }
  | { kind: "compact" }
  | { kind: "plan"; text: string }
  | { kind: "goal" | "loop"; text: string; budgetCents?: number; maxSegments?: number };

const SLASH = /^\s*\/([\w:.-]+)(?:\s+|$)/;
const OPTION = /(?:^|(?<!\s)\s+)--(budget|max)(?:=|\s+)(\S+)/g;
/** Only before and after the objective, which may itself speak of a program's --max. */
const OUTER_OPTIONS = new RegExp(`^(?:${OPTION.source})+|(?:${OPTION.source}){1,2}$`, "g");

/** A built-in name beats a skill's. Any other name stays in the text, for the run that knows the skills. */
export function parseCommand(raw: string): Command {
  const [written = "", name] = SLASH.exec(raw) ?? [];
  const text = raw.slice(written.length).trim();
  switch (name) {
    case "todo":
    case "plan":
      return { kind: name, text };
    case "compact":
      if (!text) return { kind: name };
      throw new StintError("invalid", "command_invalid", "/compact takes no text. Send that as a message of its own.");
    case "goal":
    case "loop":
      return parseGoal(name, text);
    default:
      return { kind: "message", text: raw };
  }
}

function parseGoal(kind: "goal" | "loop", written: string): Command {
  const options = written.match(OUTER_OPTIONS)?.join("") ?? "";
  const given = Object.fromEntries([...options.matchAll(OPTION)].map(([, name, value]) => [name, value])) as Record<
    string,
    string
  >;
  const text = written.replace(OUTER_OPTIONS, "").trim();
  const budgetCents = given.budget === undefined ? undefined : centsIn(given.budget);
  const maxSegments = given.max === undefined ? undefined : Number(given.max);
  const isPositive = (value: number | undefined): boolean => value === undefined || value > 0;
  if (text && isPositive(budgetCents) && isPositive(maxSegments) && Number.isInteger(maxSegments ?? 1)) {
    return { kind, text, budgetCents, maxSegments };
  }
  const message = `Write it as: /${kind} [--budget CENTS or $DOLLARS] [--max SEGMENTS] what to work on`;
  throw new StintError("invalid", "command_invalid", message);
}

function centsIn(amount: string): number {
  return /^\$?\d+(\.\d+)?$/.test(amount) ? Number(amount.startsWith("$") ? `${amount.slice(1)}e2` : amount) : NaN;
}

/** The skill that a text starts with, and the rest. Only `/skill:NAME` insists that it exists. */
export function parseSkill(raw: string, skills: readonly string[]): { skill: string; text: string } | undefined {
  const [written = "", name = ""] = SLASH.exec(raw) ?? [];
  const skill = name.replace(/^skill:/, "");
  return skill !== name || skills.includes(skill) ? { skill, text: raw.slice(written.length) } : undefined;
}

/** `/todo` alone only shows the list. */
export function editTodo(items: readonly TodoItem[], text: string): TodoItem[] {
  const [, verb, number] = /^(done|undo|rm)\s+(\d+)$/.exec(text) ?? [];
  if (verb) {
    const index = Number(number) - 1;
    const item = items[index];
    if (!item) throw new StintError("invalid", "todo_missing", `The list has no item ${number}. See it with /todo.`);
    return verb === "rm" ? items.toSpliced(index, 1) : items.with(index, { ...item, done: verb === "done" });
  }
  if (text === "clear") return [];
  const added = TodoList.safeParse(text ? [...items, { text: text.replace(/^add\s+/, "") }] : items);
  if (added.success) return added.data;
  throw new StintError(
    "invalid",
    "todo_too_long",
    "The list holds 100 items of 500 characters. Shorten the item, or use /todo clear.",
  );
}

export function renderTodo(items: readonly TodoItem[]): string {
  return items.map(({ text, done }, index) => `${index + 1}. [${done ? "x" : " "}] ${text}`).join("\n");
}

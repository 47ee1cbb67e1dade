import type { Assignment, Command, Redirection } from "unbash";
import { ANY, readArguments, setOf } from "../words.ts";
import { afterBuiltin, scriptsOfBuiltin } from "./builtins.ts";
import { fieldsOf, textOf } from "./expand.ts";
import { outputOf } from "./outputs.ts";
import type { Shell } from "./shell.ts";
import { assign, childOf, enter, forget, lookUp } from "./state.ts";
import { innerOf } from "./wrappers.ts";

const DECLARATIONS = setOf("export declare typeset local readonly");

/** Reads one simple command, and gives its output. */
export function readCommand(node: Command, stdin: string, shell: Shell): string {
  const text = shell.quote(node);
  const argv = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) => {
    if (word.type === "Word") return fieldsOf(word, shell);
    if (node.name?.value === "alias" && word.value.type === "Word") return `${word.name}=${textOf(word.value, shell)}`;
    readAssignment(word, shell);
    return `${word.name}=${ANY}`;
  });
  const before = shell.state;
  const assignments = node.prefix.filter((item) => item.type === "Assignment");
  const input = readRedirections(node.redirects, stdin, shell);
  for (const assignment of assignments) readAssignment(assignment, shell);

  const output = run(argv, input, text, shell);
  // Assignments in front of a command are for that command alone.
  if (argv.length > 0) {
    for (const { name } of assignments) shell.state = assign(shell.state, name, before.variables.get(name));
  }
  return output;
}

function readAssignment({ name, value, append, index }: Assignment, shell: Shell): void {
  shell.spend(shell.state.variables.size);
  if (index) shell.scan(index);
  const given =
    value.type === "Word" ? [textOf(value, shell)] : value.elements.flatMap((word) => fieldsOf(word, shell));
  const old = append ? (lookUp(shell.state, name) ?? [ANY]) : [];
  const joined = value.type === "Word" ? [[...old, ...given].join("")] : [...old, ...given];
  shell.state = assign(shell.state, name, index ? [ANY] : joined);
}

/** Records the files that are written, and gives what the command will read. */
export function readRedirections(redirections: readonly Redirection[], stdin: string, shell: Shell): string {
  let input = stdin;
  for (const redirection of redirections) {
    if (redirection.type === "HereDoc") {
      const { body, delimiter } = redirection;
      const value = delimiter?.quoted ? body.text : body.text.replaceAll(/\\([$`\\])/g, "$1");
      input = textOf({ text: "", value, parts: body.parts }, shell);
    } else if (!redirection.target) continue;
    else if (redirection.type === "HereString") input = textOf(redirection.target, shell);
    else if (redirection.operator === "<" && redirection.target.text.startsWith("<("))
      input = shell.scan(redirection.target);
    else {
      const { operator, target } = redirection;
      const files = fieldsOf(target, shell);
      if (operator.startsWith("<")) input = ANY;
      const paths = operator.endsWith("&") ? files.filter((file) => !/^(\d+-?|-)$/.test(file)) : files;
      shell.record({ kind: "redirection", text: shell.quote(redirection), paths, writes: operator.includes(">") });
    }
  }
  return input;
}

/** Records a command and all that it goes on to run. */
function run(argv: readonly string[], stdin: string, text: string, shell: Shell): string {
  return shell.nested(argv.length + argv.join("").length / 100, () => {
    const [name = "", ...args] = argv;
    if (name === "command" || name === "builtin") {
      const { operands, has } = readArguments(args, "", { leading: true });
      if (!has("-v -V")) return run(operands, stdin, text, shell);
    }
    shell.record({ kind: "command", text, argv });
    shell.callFunction(name, args, stdin);

    // A name that stands for another variable, or one that is computed, could change any that is known.
    if (
      DECLARATIONS.has(name) &&
      args.some((word) => /^-\w*n/.test(word) || (!word.endsWith(`=${ANY}`) && word.includes("=")))
    ) {
      shell.state = forget(shell.state, shell.state.variables.keys());
    }
    const { now, later = [] } = scriptsOfBuiltin(argv);
    if (now !== undefined) shell.readScript(now, stdin, text);
    for (const script of later) shell.apart(() => shell.readScript(script, "", text));

    for (const inner of innerOf(argv, stdin)) {
      shell.apart(() => {
        if ("script" in inner) {
          shell.state = childOf(shell.state, inner.args ?? []);
          return shell.readScript(inner.script, inner.script === stdin ? "" : stdin, text);
        }
        shell.state = forget(shell.state, inner.sets ?? []);
        if (inner.cwd !== undefined) shell.state = enter(shell.state, inner.cwd);
        return run(inner.argv, stdin, text, shell);
      });
    }
    shell.state = afterBuiltin(argv, stdin, shell.state);
    return outputOf(argv, stdin, shell.state, shell.root);
  });
}

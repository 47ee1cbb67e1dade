import {
  type AndOr,
  type For,
  forEachChild,
  type Select,
  type Function as FunctionNode,
  parse,
  type ParsedScript,
  type SyntaxNode,
} from "unbash";
import { ANY, isKnown, NAME } from "../words.ts";
import { readCommand, readRedirections } from "./commands.ts";
import { fieldsOf } from "./expand.ts";
import type { Shell, Step } from "./shell.ts";
import { assign, either, sameState, type State } from "./state.ts";

const MAX_DEPTH = 64;
const MAX_COST = 200_000;
const COMMAND_COST = 10;

type Located = Step & { cwds: readonly string[] };
type Start = { root: string; cwd: string; env: State["env"] };

/** Every step that a shell line may take, on any of its branches. It runs nothing. */
export function readLine(line: string, { root, cwd, env }: Start): Located[] {
  const variables = new Map([
    ["@", []],
    ["0", [NAME]],
  ]);
  const reader = new LineReader(root, { cwds: [cwd], earlierCwds: [], env, variables });
  try {
    reader.readScript(line.replaceAll(ANY, NAME), "", line);
    reader.readUncalledFunctions();
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    reader.record({ kind: "unreadable", text: line });
  }
  return reader.steps;
}

type Defined = { node: FunctionNode; source: string; isCalled: boolean; running: number };

class LineReader implements Shell {
  readonly steps: Located[] = [];
  readonly root: string;
  state: State;
  readonly #functions = new Map<string, Defined[]>();
  #source = "";
  #depth = 0;
  #cost = 0;

  constructor(root: string, state: State) {
    this.root = root;
    this.state = state;
  }

  record(step: Step): void {
    // Each word may be a path, to be resolved in each folder.
    if (step.kind === "command") this.spend((step.argv.length * this.state.cwds.join("").length) / 100);
    this.steps.push({ ...step, cwds: this.state.cwds });
  }

  quote({ pos, end }: SyntaxNode): string {
    return this.#source.slice(pos, end);
  }

  spend(cost: number): void {
    this.#cost += cost;
    if (this.#cost > MAX_COST || this.#depth > MAX_DEPTH) throw new RangeError("The line is too involved to read");
  }

  nested(cost: number, read: () => string): string {
    this.#depth++;
    this.spend(COMMAND_COST + cost + this.state.variables.size);
    const output = read();
    this.#depth--;
    return output;
  }

  apart(read: () => string): string {
    const before = this.state;
    const output = read();
    this.state = before;
    return output;
  }

  readScript(script: string, stdin: string, by: string): string {
    if (script.includes(ANY)) this.record({ kind: "unreadable", text: by });
    return this.nested(script.length / 100, () => this.#within(script, () => this.#read(parse(script), stdin)));
  }

  scan(node: SyntaxNode): string {
    if ("script" in node) return this.apart(() => this.#substitute(node.script, node));
    const outputs: string[] = [];
    forEachChild(node, (child) => void outputs.push(this.#read(child, ANY)));
    return outputs.length === 1 ? (outputs[0] ?? ANY) : ANY;
  }

  callFunction(name: string, args: readonly string[], stdin: string): void {
    for (const defined of this.#functions.get(name) ?? []) {
      // A function that calls itself is read once more, with nothing known of its arguments.
      if (defined.running > 1) continue;
      const outer = this.state.variables.get("@");
      this.state = assign(this.state, "@", defined.running++ > 0 ? [ANY] : args);
      defined.isCalled = true;
      this.#perhaps(() => this.#within(defined.source, () => this.#read(defined.node.body, stdin)));
      defined.running--;
      this.state = assign(this.state, "@", outer);
    }
  }

  /** These may still be run, by a script that they are exported to. */
  readUncalledFunctions(): void {
    for (const [name, definitions] of this.#functions) {
      if (definitions.some(({ isCalled }) => !isCalled)) this.callFunction(name, [ANY], ANY);
    }
  }

  #within(source: string, read: () => string): string {
    const outer = this.#source;
    this.#source = source;
    const output = read();
    this.#source = outer;
    return output;
  }

  #substitute(script: ParsedScript | undefined, node: SyntaxNode): string {
    if (script) return this.nested(0, () => this.#within(script.source ?? this.#source, () => this.#read(script, ANY)));
    this.record({ kind: "unreadable", text: this.quote(node) });
    return ANY;
  }

  /** For what may or may not run. */
  #perhaps(read: () => unknown): void {
    const before = this.state;
    read();
    this.spend(this.state.variables.size);
    this.state = either(before, this.state);
  }

  /** For what may run again and again: read until a further round would start no differently. */
  #repeatedly(read: () => unknown): void {
    let before;
    do {
      before = this.state;
      this.spend(COMMAND_COST + before.variables.size);
      this.#perhaps(read);
    } while (!sameState(before, this.state));
  }

  /** Reads a node that is given `stdin`, and gives its output. */
  #read(node: SyntaxNode, stdin: string): string {
    const inTurn = (nodes: readonly SyntaxNode[]): string => nodes.map((each) => this.#read(each, stdin)).join("\n");
    switch (node.type) {
      case "Script":
        if (node.errors?.length) this.record({ kind: "unreadable", text: this.quote(node) });
        return inTurn(node.commands);
      case "CompoundList":
        return inTurn(node.commands);
      case "Statement":
        return node.background ? this.apart(() => inTurn([node.command])) : inTurn([node.command]);
      case "Command":
        return readCommand(node, stdin, this);
      case "Pipeline":
        if (node.commands.length < 2) return inTurn(node.commands);
        return node.commands.reduce((piped, command) => this.apart(() => this.#read(command, piped)), stdin);
      case "AndOr":
        return this.#readChain(node, stdin);
      case "Redirected":
        return this.#read(node.command, readRedirections(node.redirects, stdin, this));
      case "BraceGroup":
        return inTurn([node.body]);
      case "Subshell":
      case "Coproc":
        return this.apart(() => inTurn([node.body]));
      case "If":
      case "Case":
      case "Elif":
        forEachChild(node, (child) => this.#perhaps(() => this.#read(child, stdin)));
        return ANY;
      case "CaseItem":
        return inTurn([...node.pattern, node.body]);
      case "While":
        this.#repeatedly(() => inTurn([node.clause, node.body]));
        return ANY;
      case "ArithmeticFor":
        this.#repeatedly(() => this.scan(node));
        return ANY;
      case "For":
      case "Select":
        this.#readLoop(node, stdin);
        return ANY;
      case "Function": {
        const others = (this.#functions.get(node.name.value) ?? []).filter((defined) => defined.node !== node);
        this.spend(others.length);
        this.#functions.set(node.name.value, [...others, { node, source: this.#source, isCalled: false, running: 0 }]);
        return "";
      }
      default:
        return this.scan(node);
    }
  }

  /** A list that seems to be empty is no reason to leave the body unread. */
  #readLoop({ name, wordlist = [], body }: For | Select, stdin: string): void {
    const items = wordlist.flatMap((word) => fieldsOf(word, this));
    for (const item of items.length > 0 ? items : [ANY]) {
      this.state = assign(this.state, name.value, [item]);
      if (isKnown(item)) this.nested(0, () => this.#read(body, stdin));
      else this.#repeatedly(() => this.#read(body, stdin));
    }
  }

  /** After `a && b`, b has what a left. After `a || b`, and after the whole, any of them may have been the last. */
  #readChain({ commands, operators }: AndOr, stdin: string): string {
    let anyEnd: State | undefined;
    const outputs = commands.map((command, at) => {
      if (anyEnd && operators[at - 1] === "||") this.state = anyEnd;
      const output = this.#read(command, stdin);
      anyEnd = anyEnd ? either(anyEnd, this.state) : this.state;
      if (operators[at - 1] === "||") this.state = anyEnd;
      return output;
    });
    this.state = anyEnd ?? this.state;
    return outputs.filter(Boolean).join("\n");
  }
}

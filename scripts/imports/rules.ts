import { posix } from "node:path";
import { type Node, parseSync, Visitor } from "oxc-parser";

const COMPOSITION_ROOT = "services/runtime.ts";

/** What each top folder may import besides itself. */
export const LAYERS: Record<string, string[]> = {
  schemas: [],
  machines: ["schemas"],
  infra: ["schemas"],
  services: ["infra", "machines", "schemas"],
};

const PURE_LAYERS = ["schemas", "machines"];

/** The libraries that the pure layers may use. Where only some exports are pure, they are listed. */
const PURE_LIBRARIES: Record<string, "all" | string[]> = {
  zod: "all",
  xstate: "all",
  "@actions/expressions": "all",
  "@actions/expressions/ast": "all",
  "@actions/expressions/result": "all",
  "ajv/dist/2020.js": "all",
  "ajv-formats": "all",
  unbash: "all",
  croner: "all",
  "fastest-levenshtein": "all",
  "node:util": "all",
  "node:crypto": ["createHash", "createHmac", "hash"],
  "node:path": ["posix", "basename", "dirname", "extname", "isAbsolute", "join", "normalize", "sep"],
  "node:path/posix": ["basename", "dirname", "extname", "isAbsolute", "join", "normalize", "sep"],
};

const IMPURE_MEMBERS = /^(Date\.now|Math\.random|(process|performance|console|crypto|globalThis)\.\w+)$/;
const IMPURE_CALLS = /^(fetch|setTimeout|setInterval|setImmediate|require|Date)$/;

/** Checks one source file, named from the repository's root. Each violation is one line: `file:line: reason`. */
export function violationsIn(file: string, source: string): string[] {
  const found: string[] = [];
  const report = ({ start }: { start: number }, reason: string | undefined) => {
    if (reason) found.push(`${file}:${source.slice(0, start).split("\n").length}: ${reason}`);
  };
  const isPure = PURE_LAYERS.includes(layerOf(file));
  const checkImport = (from: Node | null, names: string[]) => {
    if (from?.type !== "Literal" || typeof from.value !== "string") return;
    if (from.value.startsWith(".")) report(from, wrongDirection(file, posix.join(posix.dirname(file), from.value)));
    else if (isPure) report(from, impureLibrary(from.value, names));
  };
  const checkPurity = (node: Node, isImpure: boolean) => {
    const code = source.slice(node.start, node.end).split("\n")[0];
    if (isPure && isImpure) report(node, `${code} is I/O, a clock or randomness. Pass the value in with an event.`);
  };

  new Visitor({
    ImportDeclaration: ({ source: from, specifiers }) =>
      checkImport(
        from,
        specifiers.map((each) => (each.type === "ImportSpecifier" ? nameOf(each.imported) : "*")),
      ),
    ExportNamedDeclaration: (node) => checkImport(node.source, ["*"]),
    ExportAllDeclaration: (node) => checkImport(node.source, ["*"]),
    ImportExpression: (node) => checkImport(node.source, ["*"]),
    TSImportType: (node) => checkImport(node.source, []),
    MemberExpression: (node) =>
      checkPurity(node, IMPURE_MEMBERS.test(`${nameOf(node.object)}.${nameOf(node.property)}`)),
    CallExpression: (node) => checkPurity(node, IMPURE_CALLS.test(nameOf(node.callee))),
    NewExpression: (node) => checkPurity(node, nameOf(node.callee) === "Date" && node.arguments.length === 0),
  }).visit(parseSync(file, source).program);
  return found;
}

function wrongDirection(file: string, target: string): string | undefined {
  const [from, to] = [layerOf(file), layerOf(target)];
  if (from !== to) {
    return LAYERS[from]?.includes(to)
      ? undefined
      : `${from}/ may not import ${target}. Imports point one way: services -> infra, machines -> schemas.`;
  }
  if (from !== "services" || file === COMPOSITION_ROOT || serviceOf(file) === serviceOf(target)) return undefined;
  // What several services do alike is a library. It reacts to nothing, and imports none of them.
  if (serviceOf(target) === "common") return undefined;
  // An edge, such as the command that serves, may start the whole runtime.
  if (serviceOf(file) === "edges" && target === COMPOSITION_ROOT) return undefined;
  return `${serviceOf(file)} may not import ${target}. Services meet in events, and only ${COMPOSITION_ROOT} wires them.`;
}

function impureLibrary(library: string, names: string[]): string | undefined {
  const allowed = PURE_LIBRARIES[library];
  if (allowed === "all" || (allowed && names.every((name) => allowed.includes(name)))) return undefined;
  return allowed
    ? `Of ${library}, pure code may import only ${allowed.join(", ")}.`
    : `${library} is not known to be pure. Use it from infra/, or list it in scripts/imports/rules.ts.`;
}

const layerOf = (path: string) => path.split("/")[0] ?? "";
const serviceOf = (path: string) => path.split("/")[1] ?? "";
const nameOf = (node: Node) => (node.type === "Identifier" ? node.name : "");

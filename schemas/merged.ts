/**
 * `{ ...base, ...more }` for hot paths. On Node.js 20 a spread that then gains a key costs twenty times as much, and
 * gives each result a hidden class of its own, which slows all code that reads it.
 */
export function merged<Base extends object, const More extends object>(base: Base, more: More): Base & More {
  return Object.assign({}, base, more);
}

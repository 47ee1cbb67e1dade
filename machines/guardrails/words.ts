// A word is a string in which two control characters stand for what only running the command would tell.

/** Any text at all. */
export const ANY = "\u0000";
/** Text that cannot lead a path out of its folder: what a glob matches, a number, the name of a listed file. */
export const NAME = "\u0001";

export const isKnown = (word: string): boolean => !word.includes(ANY) && !word.includes(NAME);

export function mayBe(word: string, text: string): boolean {
  if (isKnown(word)) return word === text;
  const pieces = word.replaceAll(NAME, ANY).split(ANY);
  return text.startsWith(pieces[0] ?? "") && text.endsWith(pieces.at(-1) ?? "");
}

export const programOf = (word: string): string => word.slice(word.lastIndexOf("/") + 1);

export const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/).filter(Boolean));

export type Arguments = {
  operands: string[];
  /** Both take the spellings of one option or several, as in `-o --output`. */
  has: (names: string) => boolean;
  values: (names: string) => string[];
};

/**
 * Reads arguments as getopt does. `valued` lists the options that take a value; `-i?` takes one only when it is
 * attached. With `leading`, options end at the first operand, as they do for a program that runs another.
 */
export function readArguments(args: readonly string[], valued = "", { leading = false } = {}): Arguments {
  const takesValue = setOf(valued);
  const options: { name: string; value?: string | undefined }[] = [];
  const operands: string[] = [];
  let inOptions = true;
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? "";
    if (!inOptions || !/^-./s.test(word)) {
      operands.push(word);
      if (leading) inOptions = false;
    } else if (word === "--") inOptions = false;
    else if (word.startsWith("--")) {
      const [name = "", ...attached] = word.split("=");
      options.push({
        name,
        value: attached.length > 0 ? attached.join("=") : takesValue.has(name) ? args[++at] : undefined,
      });
    } else {
      for (let letter = 1; letter < word.length; letter++) {
        const [name, attached] = [`-${word[letter]}`, word.slice(letter + 1)];
        const value = takesValue.has(name) ? attached || args[++at] : takesValue.has(`${name}?`) ? attached : undefined;
        options.push({ name, value });
        if (value !== undefined) break;
      }
    }
  }
  const named = (names: string): typeof options => {
    const wanted = setOf(names);
    return options.filter(({ name }) => wanted.has(name));
  };
  return {
    operands,
    has: (names) => named(names).length > 0,
    values: (names) => named(names).flatMap(({ value }) => value ?? []),
  };
}

import { isKnown, mayBe, programOf } from "./words.ts";

const isOption = (word: string): boolean => /^[-+]./s.test(word);

function wordsOfRule(prefix: string): string[] {
  const [program = "", ...rest] = prefix.split(" ");
  return [programOf(program), ...rest];
}

/** For a rule that allows: the command starts with just these words. */
export function startsWith(words: readonly string[], prefix: string): boolean {
  return wordsOfRule(prefix).every((word, at) => words[at] === word);
}

/**
 * For a rule that restricts, which must not be got round by the place or spelling of options: `git push --force`
 * covers `git push origin --force`, and `rm -rf` covers `rm -f -r`. "maybe" hangs on a word that is not known.
 */
export function fallsUnder(words: readonly string[], prefix: string): "yes" | "maybe" | "no" {
  const rule = wordsOfRule(prefix);
  const lastOperand = words.findLastIndex((word) => !isOption(word));
  const wanted = rule.filter((word) => !isOption(word));
  let isCertain = true;
  for (const [at, word] of words.entries()) {
    const [next] = wanted;
    if (next === undefined) break;
    const mayBeAValue = at < lastOperand && isOption(words[at - 1] ?? "");
    if (isOption(word) || (word !== next && mayBeAValue)) continue;
    if (!mayBe(word, next)) return "no";
    isCertain &&= word === next;
    wanted.shift();
  }
  if (wanted.length > 0 && isCertain) return "no";

  const given = new Set(words.flatMap(optionsIn));
  const missing = rule.filter(
    (word) => isOption(word) && !words.includes(word) && !lettersOf(word).every((option) => given.has(option)),
  );
  if (missing.length === 0) return isCertain ? "yes" : "maybe";
  return missing.every((option) => words.some((word) => !isKnown(word) && mayBe(word, option))) ? "maybe" : "no";
}

/** `-rf` is `-r` and `-f`. */
const lettersOf = (option: string): string[] =>
  /^-[a-zA-Z]+$/.test(option)
    ? option
        .slice(1)
        .split("")
        .map((letter) => `-${letter}`)
    : [option];

const optionsIn = (word: string): string[] => (isOption(word) ? [...lettersOf(word), word.split("=")[0] ?? ""] : []);

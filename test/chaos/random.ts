import { createHash } from "node:crypto";

/** Choices that follow from a seed and a name, so that one part's draws do not shift another's. */
export class Random {
  readonly #key: string;
  #draws = 0;

  constructor(seed: number, name: string) {
    this.#key = `${seed} ${name}`;
  }

  between(min: number, max: number): number {
    const digest = createHash("sha256")
      .update(`${this.#key} ${this.#draws++}`)
      .digest();
    return min + (digest.readUInt32BE() / 2 ** 32) * (max - min);
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.between(0, items.length))]!;
  }
}

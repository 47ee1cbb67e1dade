/** A restored stream has none of the gaps that purges left, so whatever names a sequence has to follow. */
export class Renumbering {
  /** Each stretch without a gap. */
  readonly #stretches: { firstOld: number; firstNew: number; length: number }[] = [];
  #count = 0;

  /** Takes the old sequences in order, and gives each its new one. */
  add(oldSeq: number): number {
    const last = this.#stretches.at(-1);
    if (last && last.firstOld + last.length === oldSeq) last.length++;
    else this.#stretches.push({ firstOld: oldSeq, firstNew: this.#count + 1, length: 1 });
    return ++this.#count;
  }

  /** The new sequence of the last message up to `oldSeq`, or 0. */
  of(oldSeq: number): number {
    const stretch = this.#stretches.findLast(({ firstOld }) => firstOld <= oldSeq);
    return stretch ? stretch.firstNew + Math.min(oldSeq - stretch.firstOld, stretch.length - 1) : 0;
  }
}

export const median = (all: number[]) =>
  Number(all.toSorted((a, b) => a - b)[Math.floor(all.length / 2)]!.toPrecision(3));

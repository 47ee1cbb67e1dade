export const median = (all: number[]) =>
  Number(all.toSorted((a, b) => a - b)[Math.floor(all.length / 2)]!.toPrecision(3));

export async function timeMs(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

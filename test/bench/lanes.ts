/** Does `work` so many times, `atOnce` at a time. */
export async function inLanes<Result>(times: number, atOnce: number, work: (index: number) => Promise<Result>) {
  const results: Result[] = [];
  let next = 0;
  const lane = async () => {
    for (let index = next++; index < times; index = next++) results[index] = await work(index);
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  return results;
}

import { Readable } from "node:stream";

/** Yields whatever has arrived while the previous batch was being handled, so batches grow with the load. */
export async function* inBatches<Item>(source: AsyncIterable<Item>, maxSize: number): AsyncGenerator<Item[]> {
  const buffer = Readable.from(source, { highWaterMark: maxSize });
  for await (const first of buffer) {
    const batch = [first as Item];
    while (buffer.readableLength > 0 && batch.length < maxSize) batch.push(buffer.read() as Item);
    yield batch;
  }
}

import { LRUCache } from "lru-cache";
import { Lanes } from "./lanes.ts";
import { Pace } from "./pace.ts";

const INTERVAL_MS = 50;
const PACED_KEYS = 1000;

export type Batch<Item> = [Item, ...Item[]];

/**
 * Makes the calls that arrive together under one key share one call of `handle`, and its result.
 * That call always begins after they were made, so what it reads is never older than they are.
 */
export function gathering<Item, Result>(
  handle: (items: Batch<Item>) => Promise<Result>,
): (key: string, item: Item) => Promise<Result> {
  const open = new Map<string, { items: Batch<Item>; result: Promise<Result> }>();
  const paces = new LRUCache<string, Pace>({ max: PACED_KEYS, memoMethod: () => new Pace(INTERVAL_MS) });
  const lanes = new Lanes();

  return (key, item) => {
    const batch = open.get(key);
    if (batch) {
      batch.items.push(item);
      return batch.result;
    }
    const items: Batch<Item> = [item];
    const result = lanes.run(key, async () => {
      await paces.memo(key).nextRound();
      open.delete(key);
      return handle(items);
    });
    open.set(key, { items, result });
    return result;
  };
}

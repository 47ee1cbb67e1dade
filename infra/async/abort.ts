import { setMaxListeners } from "node:events";

/** Calls `listener` when the signal aborts, or at once if it has. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  // One signal serves any number of parallel calls.
  setMaxListeners(0, signal);
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener, { once: true });
  return () => signal.removeEventListener("abort", listener);
}

/** Settles as `work` does, but rejects `graceMs` after an abort, so that work that ignores it holds up no stop. */
export function abandonOnAbort<Value>(work: Promise<Value>, signal: AbortSignal, graceMs: number): Promise<Value> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const stopListening = onAbort(signal, () => (timer = setTimeout(reject, graceMs, signal.reason)));
    void work.then(resolve, reject).finally(() => {
      stopListening();
      clearTimeout(timer);
    });
  });
}

/** Rejects as soon as the signal aborts, even while the work waits for something that cannot be cancelled. */
export function abortable<Result>(
  signal: AbortSignal,
  work: (stop: AbortController) => Promise<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const stop = new AbortController();
    const onAbort = (): void => {
      reject(signal.reason);
      stop.abort();
    };
    signal.addEventListener("abort", onAbort);
    work(stop)
      .finally(() => signal.removeEventListener("abort", onAbort))
      .then(resolve, reject);
  });
}

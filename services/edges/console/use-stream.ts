import { useEffect, useState } from "react";
import type { RouteInput, RouteOutput, StreamRouteName } from "../../../schemas/api/routes.ts";
import { isOutage } from "./api.ts";
import { client } from "./client.ts";

const DRAW_MS = 40;
const RETRY_MS = 1000;

/** Folds a stream into a list. `add` changes the list in place, which is drawn a few times a second however fast it grows. */
export function useStream<Name extends StreamRouteName, Entry>(
  name: Name,
  input: RouteInput<Name>,
  add: (entries: Entry[], item: RouteOutput<Name>) => void,
): { entries: Entry[]; error?: Error } {
  const [state, setState] = useState<{ entries: Entry[]; error?: Error }>({ entries: [] });
  const inputJson = JSON.stringify(input);

  useEffect(() => {
    const leaving = new AbortController();
    const entries: Entry[] = [];
    let timer: number | undefined;
    const draw = (): void => {
      timer = undefined;
      if (!leaving.signal.aborted) setState({ entries: [...entries] });
    };
    // The client reconnects by itself once it has connected.
    const follow = async (): Promise<void> => {
      try {
        for await (const item of client.stream(name, JSON.parse(inputJson) as RouteInput<Name>, leaving.signal)) {
          add(entries, item);
          timer ??= window.setTimeout(draw, DRAW_MS);
        }
      } catch (error) {
        if (leaving.signal.aborted) return;
        if (isOutage(error)) setTimeout(() => void follow(), RETRY_MS);
        else setState({ entries, error: error as Error });
      }
    };
    void follow();
    return () => leaving.abort();
  }, [name, inputJson, add]);

  return state;
}

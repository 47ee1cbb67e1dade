import { type ReactNode, useState } from "react";
import { counted } from "../../format.ts";

const STEP = 200;

/** Opens a long history at its end. Gives how many items are left out, and the button that brings more of them. */
export function useWindow(total: number, noun: string): [number, ReactNode] {
  const [skipped, setSkipped] = useState(Math.max(0, total - STEP));
  const button = skipped > 0 && (
    <button
      type="button"
      className="earlier"
      onClick={() => setSkipped(Math.max(0, skipped - Math.max(STEP, total - skipped)))}
    >
      Show earlier: {counted(skipped, noun)} left out
    </button>
  );
  return [skipped, button];
}

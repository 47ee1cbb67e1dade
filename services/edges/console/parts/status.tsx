import { type ReactNode, useSyncExternalStore } from "react";
import { formatAge } from "../../format.ts";

export type Tone = "good" | "busy" | "warn" | "bad" | "plain";

const STATUSES: Record<Exclude<Tone, "plain">, string[]> = {
  good: ["completed", "done", "approved", "delivered"],
  busy: ["running", "restarted", "alive", "productive", "inProgress", "inReview", "stopping"],
  warn: [
    "turn_limit",
    "time_limit",
    "token_limit",
    "budget_limit",
    "blocked",
    "looping",
    "stalled",
    "empty",
    "paused",
    "waiting",
    "soft",
  ],
  bad: ["error", "failed", "dead", "denied", "abandoned", "hard"],
};

export function toneOf(status: string): Tone {
  return (
    (Object.keys(STATUSES) as (keyof typeof STATUSES)[]).find((tone) => STATUSES[tone].includes(status)) ?? "plain"
  );
}

/** `turn_limit` and `inProgress` alike, as words. */
export function inWords(name: string): string {
  return name.replace(/_|(?=[A-Z])/g, " ").toLowerCase();
}

export function Status({ of }: { of: string }): ReactNode {
  return <span className={`status ${toneOf(of)}`}>{inWords(of)}</span>;
}

function everyFewSeconds(tick: () => void): () => void {
  const timer = setInterval(tick, 5000);
  return () => clearInterval(timer);
}

export function Age({ at }: { at: string }): ReactNode {
  const age = useSyncExternalStore(everyFewSeconds, () => formatAge(at));
  return (
    <time className="muted" dateTime={at} title={new Date(at).toLocaleString()}>
      {age}
    </time>
  );
}

export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          (value || value === 0) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

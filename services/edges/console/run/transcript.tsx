import type { ReactNode } from "react";
import { LongList } from "../parts/long-list.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Empty, Problem } from "../parts/states.tsx";
import { Status } from "../parts/status.tsx";
import { useWindow } from "../parts/window.tsx";
import { useStream } from "../use-stream.ts";
import { addItem, type Entry } from "./entries.ts";
import { Thinking, ToolCall } from "./segments.tsx";

export function Transcript({ runId, turns }: { runId: string; turns: number }): ReactNode {
  const [skipTurns, earlier] = useWindow(turns, "turn");
  const { entries, error } = useStream(
    "GET /v1/runs/{runId}/stream",
    { params: { runId }, query: { follow: true, skipTurns } },
    addItem,
  );
  return (
    <div className="card list">
      {earlier}
      <Problem error={error} />
      {entries.length === 0 ? (
        <Empty>Waiting for the agent…</Empty>
      ) : (
        <LongList key={skipTurns} label="Transcript" items={entries} followsEnd>
          {(entry) => (
            <div className="entry">
              <Segment of={entry} />
            </div>
          )}
        </LongList>
      )}
    </div>
  );
}

function Segment({ of: entry }: { of: Entry }): ReactNode {
  switch (entry.type) {
    case "text":
      return <Markdown text={entry.text} />;
    case "thinking":
      return <Thinking text={entry.text} />;
    case "toolCall":
      return <ToolCall name={entry.name} input={entry.input} result={entry.result} />;
    case "debug":
      return <p className="remark">{entry.approval ? "Asked for approval." : entry.message}</p>;
    case "done":
      return (
        <p className="remark">
          Ended: <Status of={entry.status} />
        </p>
      );
    case "error":
      return (
        <p className="problem">
          {entry.message}
          {entry.retryAt && ` Trying again at ${new Date(entry.retryAt).toLocaleTimeString()}.`}
        </p>
      );
    case "sandboxViolation":
      return <p className="problem">{entry.message}</p>;
  }
}

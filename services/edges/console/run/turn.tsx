import type { ReactNode } from "react";
import type { Decision } from "../../../../schemas/replay.ts";
import { counted } from "../../format.ts";
import { useApi } from "../api.ts";
import { Diff } from "../parts/diff.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Loaded } from "../parts/states.tsx";
import { Fold, Thinking, ToolCall } from "./segments.tsx";

const PAST = { live: false, smooth: true };

export function Turn({ runId, turn, closing }: { runId: string; turn: number; closing: Decision[] }): ReactNode {
  const params = { runId, turn };
  return (
    <section className="card column" aria-label="The turn">
      <Loaded from={useApi("GET /v1/runs/{runId}/turns/{turn}", { params }, PAST)}>
        {({ before, reply, results, changes, after }) => (
          <>
            <Decisions of={before} />
            {reply.map((part, index) => {
              if (part.type === "toolCall")
                return (
                  <ToolCall
                    key={index}
                    name={part.name}
                    input={part.input}
                    result={results.find(({ callId }) => callId === part.id)}
                  />
                );
              return part.type === "text" ? (
                <Markdown key={index} text={part.text} />
              ) : (
                <Thinking key={index} text={part.text} />
              );
            })}
            <Decisions of={[...after, ...closing]} />
            {"patch" in changes && changes.files.length > 0 && (
              <Fold summary={`${counted(changes.files.length, "file")} changed`}>
                <Diff patch={changes.patch} />
              </Fold>
            )}
          </>
        )}
      </Loaded>
      <Fold summary="The exact request">
        <Request params={params} />
      </Fold>
    </section>
  );
}

function Decisions({ of }: { of: Decision[] }): ReactNode {
  return of.map(({ kind, reason }, index) => (
    <p key={index} className="remark">
      <small className="tag">{kind}</small> {reason}
    </p>
  ));
}

function Request({ params }: { params: { runId: string; turn: number } }): ReactNode {
  return (
    <Loaded from={useApi("GET /v1/runs/{runId}/turns/{turn}/request", { params }, PAST)}>
      {(request) => <pre tabIndex={0}>{JSON.stringify(request, null, 2)}</pre>}
    </Loaded>
  );
}

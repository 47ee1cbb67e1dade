import type { ReactNode } from "react";
import { Link } from "wouter";
import type { NumberedMessage, SpaceView } from "../../../../schemas/api/spaces.ts";
import { PAGE_SIZE, useApi, usePaged } from "../api.ts";
import { client } from "../client.ts";
import { Action } from "../parts/action.tsx";
import { Composer } from "../parts/composer.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { useCompletions } from "../parts/messaging.ts";
import { Empty, Loaded, Problem } from "../parts/states.tsx";
import { Age, Status } from "../parts/status.tsx";
import { useWindow } from "../parts/window.tsx";
import { useHere, useTitle } from "../place.ts";
import { useStream } from "../use-stream.ts";

export default function SpacesPage({ spaceId }: { spaceId?: string }): ReactNode {
  useTitle("Spaces");
  const { workspace } = useHere();
  const spaces = usePaged(
    ["spaces", workspace],
    async (before) => (await client.call("GET /v1/spaces", { query: { workspace, before, limit: PAGE_SIZE } })).spaces,
    (space) => space.spaceId,
  );
  return (
    <>
      <h1>Spaces</h1>
      <Loaded from={spaces}>
        {(all) =>
          all.length === 0 ? (
            <Empty>No spaces yet. Each new run opens one.</Empty>
          ) : (
            <div className="split">
              <div className="card list">
                <LongList label="Spaces" items={all} keyOf={(space) => space.spaceId} onEnd={spaces.more}>
                  {(space) => (
                    <Link className="item" href={`/spaces/${space.spaceId}`} aria-current={space.spaceId === spaceId}>
                      <span>{space.title ?? space.opening ?? space.spaceId}</span>
                      <Age at={space.updatedAt} />
                    </Link>
                  )}
                </LongList>
              </div>
              {spaceId ? <Space key={spaceId} spaceId={spaceId} /> : <Empty>Choose a space.</Empty>}
            </div>
          )
        }
      </Loaded>
    </>
  );
}

function Space({ spaceId }: { spaceId: string }): ReactNode {
  return (
    <Loaded from={useApi("GET /v1/spaces/{spaceId}", { params: { spaceId } })}>
      {(space) => <Chat space={space} />}
    </Loaded>
  );
}

const addMessage = (messages: NumberedMessage[], message: NumberedMessage): unknown => messages.push(message);

function Chat({ space }: { space: SpaceView }): ReactNode {
  const { spaceId, workspace, heldBy, working, todo } = space;
  const [after, earlier] = useWindow(space.messageCount, "message");
  const { entries, error } = useStream(
    "GET /v1/spaces/{spaceId}/stream",
    { params: { spaceId }, query: { after } },
    addMessage,
  );
  const send = async (prompt: string): Promise<string | void> => {
    const sent = await client.call("POST /v1/runs", { body: { workspace, spaceId, prompt } });
    return sent.outcome === "command" ? sent.text : undefined;
  };
  const holding = heldBy ? "POST /v1/spaces/{spaceId}/hand-back" : "POST /v1/spaces/{spaceId}/take-over";
  return (
    <section className="column">
      <header className="row">
        <h2>{space.title ?? space.members.map(({ name }) => name).join(", ")}</h2>
        <small className="tag">{space.mode}</small>
        {working.map(({ agent, runId }) => (
          <Link key={runId} href={`/runs/${runId}`}>
            {agent} is at work
          </Link>
        ))}
        <span className="last muted">{heldBy && `Held by ${heldBy}`}</span>
        <Action act={() => client.call(holding, { params: { spaceId }, body: {} })}>
          {heldBy ? "Hand back" : "Take over"}
        </Action>
      </header>
      {todo.length > 0 && (
        <p className="muted">To do: {todo.map(({ text, done }) => `${done ? "☑" : "☐"} ${text}`).join(" · ")}</p>
      )}
      <div className="card list">
        {earlier}
        <LongList label="Messages" items={entries} followsEnd>
          {(message) => <Message of={message} />}
        </LongList>
      </div>
      <Problem error={error} />
      <Composer
        label="Message. @ calls an agent, and / starts a command"
        button="Send"
        send={send}
        completions={useCompletions()}
      />
    </section>
  );
}

function Message({ of: { author, at, text, closes } }: { of: NumberedMessage }): ReactNode {
  return (
    <article className={`message ${author.kind}`}>
      <header className="row">
        <strong>{author.name}</strong>
        <Age at={at} />
        {closes && (
          <Link href={`/runs/${closes.runId}`}>
            <Status of={closes.status} />
          </Link>
        )}
      </header>
      <Markdown text={text} />
    </article>
  );
}

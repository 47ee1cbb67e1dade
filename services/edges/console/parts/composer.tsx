import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import { useAction } from "../api.ts";
import { useHere } from "../place.ts";
import { Problem } from "./states.tsx";

interface ComposerProps {
  label: string;
  button: string;
  /** A string that it resolves with is shown as the answer. */
  send: (text: string) => Promise<string | void>;
  mayBeEmpty?: boolean;
  /** Words such as `@coder` and `/plan`, offered while one is being typed. */
  completions?: string[];
  children?: ReactNode;
}

/** Enter sends, and Shift+Enter makes a new line. The text stays until the server has taken it. */
export function Composer({ label, button, send, mayBeEmpty, completions = [], children }: ComposerProps): ReactNode {
  const [text, setText] = useState("");
  const box = useRef<HTMLTextAreaElement>(null);
  const { mutate, isPending, error, data } = useAction(send);
  const isReady = !isPending && (mayBeEmpty === true || text.trim() !== "");
  const submit = (): void => {
    if (isReady) mutate(text, { onSuccess: () => setText((now) => (now === text ? "" : now)) });
  };

  const typed = /^\/\S*$|(?<!\S)@\S*$/.exec(text)?.[0];
  const offered = typed ? completions.filter((word) => word.startsWith(typed)) : [];
  const complete = (word: string): void => {
    setText(`${text.slice(0, -(typed?.length ?? 0))}${word} `);
    box.current?.focus();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.shiftKey || event.nativeEvent.isComposing) return;
    if (event.key === "Enter") submit();
    else if (event.key === "Tab" && offered[0]) complete(offered[0]);
    else return;
    event.preventDefault();
  };

  return (
    useHere().mayAct && (
      <div className="composer">
        <textarea
          ref={box}
          aria-label={label}
          placeholder={label}
          rows={2}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={onKeyDown}
        />
        <div className="row">
          {children}
          {offered.map((word) => (
            <button key={word} type="button" onClick={() => complete(word)}>
              {word}
            </button>
          ))}
          <button type="button" className="primary last" disabled={!isReady} onClick={submit}>
            {button}
          </button>
        </div>
        {typeof data === "string" && <output>{data}</output>}
        <Problem error={error} />
      </div>
    )
  );
}

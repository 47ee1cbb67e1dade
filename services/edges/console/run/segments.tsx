import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import type { Attachment, ToolResult } from "../../../../schemas/conversation.ts";
import { fetchFile } from "../client.ts";
import { Diff } from "../parts/diff.tsx";
import { Problem } from "../parts/states.tsx";

/** Its content is drawn only while it is open. */
export function Fold({ summary, children }: { summary: ReactNode; children: ReactNode }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="fold" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}

export function Thinking({ text }: { text: string }): ReactNode {
  return (
    <Fold summary={<span className="muted">Thinking</span>}>
      <p className="verbatim muted">{text}</p>
    </Fold>
  );
}

interface ToolCallProps {
  name: string;
  input: unknown;
  result?: Pick<ToolResult, "output" | "isError" | "attachments"> & { partial?: boolean };
}

const marked = (mark: string, text: unknown): string =>
  typeof text === "string" ? `${text.trimEnd().replace(/^/gm, mark)}\n` : "";

export function ToolCall({ name, input, result }: ToolCallProps): ReactNode {
  const fields = input as Record<string, unknown>;
  const gist = [fields.command, fields.path, fields.pattern, ...Object.values(fields)].find(
    (value) => typeof value === "string",
  );
  const patch =
    marked("", fields.patch) + marked("-", fields.old_string) + marked("+", fields.new_string ?? fields.content);
  const tone = !result || result.partial ? "busy" : result.isError ? "bad" : "good";
  const summary = (
    <>
      <span className={`status ${tone}`}>{name}</span> {result?.isError && <span className="bad">failed </span>}
      <code>{gist?.slice(0, 300)}</code>
    </>
  );
  return (
    <>
      <Fold summary={summary}>
        {patch ? (
          <Diff patch={patch} />
        ) : (
          <pre>{typeof fields.command === "string" ? fields.command : JSON.stringify(input, null, 2)}</pre>
        )}
        {result && <pre tabIndex={0}>{result.output}</pre>}
      </Fold>
      {result?.attachments?.map((image) => (
        <Image key={image.blob} of={image} />
      ))}
    </>
  );
}

function Image({ of: { name, blob } }: { of: Attachment }): ReactNode {
  const path = blob.replace(/^run\.([^/]+)\//, "/v1/runs/$1/attachments/");
  const { data, error } = useQuery({
    queryKey: [path],
    queryFn: () => fetchFile(path),
    staleTime: "static",
    refetchInterval: false,
  });
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = data && URL.createObjectURL(data);
    setUrl(made);
    return () => URL.revokeObjectURL(made ?? "");
  }, [data]);
  return url ? <img className="attachment" src={url} alt={name} /> : <Problem error={error} />;
}

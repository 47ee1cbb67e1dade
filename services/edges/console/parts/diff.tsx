import type { ReactNode } from "react";

const MAX_LINES = 5000;

function kindOf(line: string): string | undefined {
  if (/^(diff |index |--- |\+\+\+ |@@|\*\*\* )/.test(line)) return "muted";
  return { "+": "added", "-": "removed" }[line[0] ?? ""];
}

export function Diff({ patch }: { patch: string }): ReactNode {
  const lines = patch.trimEnd().split("\n");
  return (
    <pre className="diff">
      {lines.slice(0, MAX_LINES).map((line, index) => (
        <span key={index} className={kindOf(line)}>
          {line || " "}
        </span>
      ))}
      {lines.length > MAX_LINES && (
        <span className="muted">{lines.length - MAX_LINES} more lines. See them with stint diff.</span>
      )}
    </pre>
  );
}

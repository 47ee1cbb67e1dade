import type { ReactNode } from "react";
import { inWords } from "./status.tsx";

interface ChoiceProps {
  label: string;
  /** What the empty value is called. */
  none: string;
  options: readonly string[];
  state: [string, (value: string) => void];
  verbatim?: boolean;
}

export function Choice({ label, none, options, state: [value, set], verbatim }: ChoiceProps): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={({ target }) => set(target.value)}>
      <option value="">{none}</option>
      {options.map((option) => (
        <option key={option} value={option}>
          {verbatim ? option : inWords(option)}
        </option>
      ))}
    </select>
  );
}

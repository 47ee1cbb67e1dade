import type { ReactNode } from "react";
import { useAction } from "../api.ts";
import { useHere } from "../place.ts";
import { Problem } from "./states.tsx";

interface ActionProps {
  act: () => Promise<unknown>;
  look?: "primary" | "danger";
  children: ReactNode;
}

/** A button that asks the server for something. A viewer does not see it. */
export function Action({ act, look, children }: ActionProps): ReactNode {
  const { mutate, isPending, error } = useAction(act);
  return (
    useHere().mayAct && (
      <>
        <button type="button" className={look} disabled={isPending} onClick={() => mutate()}>
          {children}
        </button>
        <Problem error={error} />
      </>
    )
  );
}

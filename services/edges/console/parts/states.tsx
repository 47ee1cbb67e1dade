import type { ReactNode } from "react";
import { isOutage } from "../api.ts";

export function Loading(): ReactNode {
  return (
    <p className="empty loading" role="status">
      Loading…
    </p>
  );
}

export function Empty({ children }: { children: ReactNode }): ReactNode {
  return <p className="empty">{children}</p>;
}

export function Problem({ error }: { error: Error | null | undefined }): ReactNode {
  return (
    error && (
      <p className="problem" role="alert">
        {error.message}
      </p>
    )
  );
}

interface LoadedProps<Data> {
  from: { data: Data | undefined; error: Error | null };
  children: (data: Data) => ReactNode;
}

/** What has been read stays on show through an outage, which the banner tells of. */
export function Loaded<Data>({ from: { data, error }, children }: LoadedProps<Data>): ReactNode {
  if (data !== undefined) return children(data);
  return error && !isOutage(error) ? <Problem error={error} /> : <Loading />;
}

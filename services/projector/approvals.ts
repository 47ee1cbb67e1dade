import type { Projection } from "../../infra/postgres/projection.ts";

export const approvalsProjection: Projection = { wants: () => false, async apply() {} };

import type { Projection } from "../../infra/postgres/projection.ts";

export const goalsProjection: Projection = { wants: () => false, async apply() {} };

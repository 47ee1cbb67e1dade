import type { Projection } from "../../infra/postgres/projection.ts";

export const budgetsProjection: Projection = { wants: () => false, async apply() {} };

import type { Projection } from "../../infra/postgres/projection.ts";

export const pipelinesProjection: Projection = { wants: () => false, async apply() {} };

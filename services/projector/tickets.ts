import type { Projection } from "../../infra/postgres/projection.ts";

export const ticketsProjection: Projection = { wants: () => false, async apply() {} };

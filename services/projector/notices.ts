import type { Projection } from "../../infra/postgres/projection.ts";

export const noticesProjection: Projection = { wants: () => false, async apply() {} };

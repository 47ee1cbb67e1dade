import type { Projection } from "../../infra/postgres/projection.ts";

export const spacesProjection: Projection = { wants: () => false, async apply() {} };

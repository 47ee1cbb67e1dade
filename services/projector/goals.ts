import { goalEntity } from "../../machines/goal/machine.ts";
import { projectEntities } from "./entity-rows.ts";

export const goalsProjection = projectEntities(goalEntity, "stint_goals", ({ value }) => ({ status: value }));

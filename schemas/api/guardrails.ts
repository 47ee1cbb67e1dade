import { z } from "zod";
import { GuardrailDecision } from "../guardrails.ts";
import { Mode } from "../mode.ts";
import { Id, Name } from "../names.ts";
import { PlaceWish } from "./place.ts";
import type { Route } from "./route.ts";
import { FromWorkspace } from "./workspace.ts";

export const guardrailRoutes = {
  "POST /v1/guardrails/check": {
    summary: "Say which rule would decide a call in the next run. Nothing is run.",
    body: z.strictObject({
      ...FromWorkspace.shape,
      ...PlaceWish.pick({ folder: true, inPlace: true }).shape,
      call: z.union(
        [z.strictObject({ command: z.string().min(1) }), z.strictObject({ path: z.string().min(1) })],
        "Give either a command, or the path of a file to write",
      ),
      agent: Name.optional(),
      mode: Mode.optional(),
      spaceId: Id.optional().describe(
        "With this space's rules, mode and root. Otherwise the folder stands for the root.",
      ),
    }),
    response: GuardrailDecision,
  },
} satisfies Record<string, Route>;

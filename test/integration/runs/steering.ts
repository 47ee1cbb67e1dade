import { expect } from "vitest";
import type { ScriptedModel } from "../../support/scripted-model.ts";
import type { TestRun } from "../delivery/support.ts";

export const MESSAGE = "Mind the gap.";

/** How often each request to the model held the message. */
export function sightings({ requests }: ScriptedModel, text = MESSAGE) {
  return requests.map(
    ({ messages }) =>
      messages
        .filter(({ role }) => role === "user")
        .map((each) => each.text)
        .join()
        .split(text).length - 1,
  );
}

/** The API answers once the space has the message. This waits until the run has it too. */
export async function steer(run: TestRun) {
  expect(await run.steer(MESSAGE)).toMatchObject({ outcome: "steered" });
  await run.reaches("run.steered");
}

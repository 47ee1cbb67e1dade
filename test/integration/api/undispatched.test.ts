import { expect, test } from "vitest";
import { newId } from "../../../infra/new-id.ts";
import { useStint } from "../../support/stint.ts";

const stint = useStint({ except: ["dispatcher"] });

test("without Postgres, an accepted run can be shown, followed and stopped before the dispatcher makes it", async () => {
  const workspace = newId("ws");
  const body = { workspace, folder: stint.newFolder(), inPlace: true };
  const { spaceId } = await stint.client.call("POST /v1/spaces", { body });
  const [followed, stopped] = await Promise.all([
    stint.start(["Done."], { workspace, spaceId }),
    stint.start(["Too late."]),
  ]);
  expect(await stint.events(followed.runId)).toEqual([]);

  expect(await stint.show(followed.runId)).toMatchObject({ status: "pending", spaceId });
  await stint.client.call("POST /v1/runs/{runId}/stop", { params: { runId: stopped.runId }, body: {} });
  const soFar = { params: { runId: followed.runId }, query: { follow: false } };
  expect(await Array.fromAsync(stint.client.stream("GET /v1/runs/{runId}/stream", soFar))).toEqual([]);

  await stint.addServices({ only: ["dispatcher"] });
  expect((await stint.wait(followed.runId)).report.status).toBe("completed");
  expect((await stint.wait(stopped.runId)).report.status).toBe("cancelled");
  expect(stopped.model.requests).toEqual([]);
});

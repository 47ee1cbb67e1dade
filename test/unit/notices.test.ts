import { expect, test } from "vitest";
import { signatureHeaders } from "../../infra/http/webhooks.ts";
import { afterAttempt, evolveDelivery } from "../../machines/notices/delivery.ts";
import type { Delivery } from "../../schemas/events/delivery.ts";
import { checkInput } from "../../schemas/explain.ts";
import { WorkspaceSettings } from "../../schemas/settings/workspace.ts";

const fresh: Delivery = {
  noticeId: "ntc_1",
  sinkId: "sink_1",
  sink: "webhook a.example",
  status: "pending",
  attempts: 0,
};
const fail = (delivery: Delivery, now: number, retryAfterMs?: number) =>
  afterAttempt(delivery, { error: "Down.", retryAfterMs }, now).reduce(evolveDelivery, delivery)!;

test("a sink that stays down gets ten attempts in about a day", () => {
  let [delivery, now] = [fail(fresh, 0), 0];
  while (delivery.retryAt) delivery = fail(delivery, (now = Date.parse(delivery.retryAt)));
  expect(delivery).toMatchObject({ status: "abandoned", attempts: 10, error: "Down." });
  expect(Math.round(now / 3_600_000)).toBe(24);
});

test.each([
  [0, 1000],
  [90_000, 90_000],
  [1e15, 12 * 3_600_000],
])("a Retry-After of %d ms puts the next attempt off by %d", (asked, delayMs) => {
  expect(Date.parse(fail(fresh, 0, asked).retryAt!)).toBe(delayMs);
});

test("a signing secret that receivers could not use is refused, and not quoted", () => {
  expect(() => signatureHeaders("hunter2!", "ntc_1", "{}")).toThrow(/^The signing secret is not 24 or more bytes/);
});

test.each([
  [{ webhook: "ftp://a.example" }, "notify.0.webhook: Give an http or https URL."],
  [{ webhook: "a.example/hook" }, "notify.0.webhook: Give an http or https URL."],
  [{ webhook: "https://me:pw@a.example" }, "Leave the user and password out"],
  [{ slack: "https://a.example/services/x" }, "Slack's address is a secret"],
])("the sink %j is refused with a remedy", (sink, message) => {
  expect(checkInput(WorkspaceSettings, { notify: [sink] })).toMatchObject({
    problem: { message: expect.stringContaining(message) },
  });
});

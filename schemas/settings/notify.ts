import { z } from "zod";
import { SecretName } from "../credentials.ts";

const MAX_SINKS = 20;

export const NoticeType = z.enum(["MessageReceived", "ApprovalRequested", "BudgetThresholdCrossed"]);

export const SinkUrl = z
  .url({ protocol: /^https?$/, error: "Give an http or https URL", abort: true })
  .max(2000)
  .refine((url) => {
    const { username, password } = new URL(url);
    return !username && !password;
  }, "Leave the user and password out of the URL. The signature shows who is calling");

const events = z.array(NoticeType).min(1).optional().describe("Only notices of these types.");

export const Sink = z.union(
  [
    z.strictObject({
      webhook: SinkUrl,
      secret: SecretName.optional().describe("The stored secret to sign with. Without one, Stint makes its own."),
      events,
    }),
    z.strictObject({
      slack: z
        .string()
        .refine((name) => SecretName.safeParse(name).success, {
          error: "Slack's address is a secret. Store it with stint auth, and give its name, such as SLACK_URL",
        })
        .describe("The stored secret that holds the address of an incoming webhook."),
      events,
    }),
  ],
  "Give either webhook: URL or slack: SECRET_NAME",
);
export type Sink = z.infer<typeof Sink>;

/** Settings of a workspace. */
export const workspaceNotifySettings = {
  notify: z.array(Sink).max(MAX_SINKS).optional().describe("Where notices are sent: webhooks and Slack."),
};

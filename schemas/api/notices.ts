import { z } from "zod";
import { Delivery, Notice } from "../events/delivery.ts";
import { Id, Name } from "../names.ts";
import { NoticeType } from "../settings/notify.ts";
import type { Route } from "./route.ts";

export const ListedNotice = Notice.extend({ deliveries: z.array(Delivery).describe("One for each sink.") });
export type ListedNotice = z.infer<typeof ListedNotice>;

const inWorkspace = z.object({ workspace: Name });
const params = z.object({ noticeId: Id });

export const noticeRoutes = {
  "GET /v1/workspaces/{workspace}/notices": {
    summary: "List notices, newest first.",
    params: inWorkspace,
    query: z.object({
      type: NoticeType.optional(),
      undelivered: z.stringbool().default(false).describe("Only those that some sink has not taken."),
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      before: Id.optional().describe("The last notice of the page before."),
    }),
    response: z.object({ notices: z.array(ListedNotice) }),
  },
  "GET /v1/notices/{noticeId}": { summary: "Show a notice and its deliveries.", params, response: ListedNotice },
  "POST /v1/notices/{noticeId}/retry": {
    summary: "Send a notice again now, to the sinks that failed to take it.",
    params,
    response: z.object({ sinks: z.array(z.string()) }),
  },
  "POST /v1/workspaces/{workspace}/webhook-secret": {
    summary: "Give the secret that Stint made to sign a webhook's notices.",
    params: inWorkspace,
    body: z.strictObject({ url: z.string().optional().describe("Needed when the workspace has several webhooks.") }),
    response: z.object({ url: z.string(), secret: z.string() }),
  },
} satisfies Record<string, Route>;

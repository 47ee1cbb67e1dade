import type { Command } from "commander";
import type { Delivery, Notice } from "../../../../schemas/events/delivery.ts";
import { counted, formatAge } from "../../format.ts";
import { refuseAgents } from "../caller.ts";
import { connect } from "../connect.ts";
import { numberFrom } from "../options.ts";
import { type JsonOption, oneLine, print, printEither, printJson, printTable, say } from "../output.ts";
import { subcommandsOf } from "../subcommands.ts";
import { localWorkspace } from "../workspace.ts";

interface ListOptions extends JsonOption {
  type?: Notice["type"];
  undelivered?: boolean;
  limit: number;
  before?: string;
}

export function addNoticeCommands(program: Command): void {
  const notice = program.command("notice").description("see the notices of endings, approvals and budget incidents");
  const command = subcommandsOf(notice);

  command("ls", "list this workspace's notices, newest first")
    .option("--type <event>", "only MessageReceived, ApprovalRequested or BudgetThresholdCrossed")
    .option("--undelivered", "only those that some sink has not taken")
    .option("--limit <n>", "at most this many", numberFrom(1, 1000), 50)
    .option("--before <notice>", "only those older than this one")
    .action(list);
  command("show <notice>", "show a notice, and how it fared with each sink").action(show);
  command("retry <notice>", "send a notice again now, to the sinks that failed to take it").action(retry);
  command("secret [url]", "print the secret with which a webhook's notices are signed").action(printSecret);
}

async function list({ json, ...query }: ListOptions): Promise<void> {
  const params = { workspace: (await localWorkspace()).name };
  const { notices } = await (await connect()).call("GET /v1/workspaces/{workspace}/notices", { params, query });
  if (json) return printJson(notices);
  if (notices.length === 0) return say("No notices.");
  printTable([
    ["NOTICE", "TYPE", "WHEN", "SENT", "TITLE"],
    ...notices.map(({ noticeId, type, at, deliveries, title }) => {
      const sent = deliveries.filter(({ status }) => status === "delivered").length;
      return [
        noticeId,
        type,
        formatAge(at),
        deliveries.length > 0 ? `${sent}/${deliveries.length}` : "-",
        oneLine(title, 80),
      ];
    }),
  ]);
}

async function show(noticeId: string, { json }: JsonOption): Promise<void> {
  const notice = await (await connect()).call("GET /v1/notices/{noticeId}", { params: { noticeId } });
  if (json) return printJson(notice);
  const { type, at, title, text, deliveries } = notice;
  print([`${type}, ${formatAge(at)}: ${title}`, text, ...deliveries.map(describeDelivery)].join("\n\n"));
}

function describeDelivery({ sink, status, attempts, error, retryAt }: Delivery): string {
  const outcome = `${sink}: ${status} after ${counted(attempts, "attempt")}.`;
  return [outcome, error, retryAt && `The next is at ${retryAt}.`].filter(Boolean).join(" ");
}

async function retry(noticeId: string, { json }: JsonOption): Promise<void> {
  const retried = await (await connect()).call("POST /v1/notices/{noticeId}/retry", { params: { noticeId } });
  if (json) printJson(retried);
  else
    print(
      retried.sinks.length > 0 ? `Sending it again to ${retried.sinks.join(", ")}.` : "No sink has failed to take it.",
    );
}

async function printSecret(url: string | undefined, { json }: JsonOption): Promise<void> {
  refuseAgents("read a signing secret");
  const request = { params: { workspace: (await localWorkspace()).name }, body: { url } };
  const signing = await (await connect()).call("POST /v1/workspaces/{workspace}/webhook-secret", request);
  printEither(json, signing, signing.secret);
}

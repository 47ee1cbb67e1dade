import type { Command } from "commander";
import { refuseAgents, userName } from "../caller.ts";
import { connect } from "../connect.ts";
import { wholeNumber } from "../options.ts";
import { JSON_OPTION, type JsonOption, print, printEither, printJson, say } from "../output.ts";
import { describeApproval } from "../render/approval.ts";

interface ListOptions extends JsonOption {
  workspace?: string;
  settled?: boolean;
  limit: number;
  before?: string;
}

export function addApprovalCommands(program: Command): void {
  program
    .command("approvals")
    .description("list what waits for a person's approval, newest first")
    .option("--workspace <name>", "only this workspace's")
    .option("--settled", "also those that are no longer open")
    .option("--limit <n>", "at most this many, up to 1000", wholeNumber, 50)
    .option("--before <id>", "only those older than this request")
    .option(...JSON_OPTION)
    .action(list);

  const verbs = { approve: "let what waits for approval go ahead", deny: "refuse what waits for approval" };
  for (const verb of ["approve", "deny"] as const) {
    program
      .command(verb)
      .description(verbs[verb])
      .argument("<id>", "from stint approvals")
      .option("-m, --comment <text>", "your reason")
      .option(...JSON_OPTION)
      .action(async (approvalId: string, { json, comment }: JsonOption & { comment?: string }) => {
        refuseAgents("answer a request for approval");
        const request = { params: { approvalId }, body: { by: userName(), comment } };
        const answered = await (await connect()).call(`POST /v1/approvals/{approvalId}/${verb}`, request);
        printEither(json, answered, `${approvalId} is ${answered.status}.`);
      });
  }
}

async function list({ json, settled, ...filter }: ListOptions): Promise<void> {
  const query = { ...filter, status: settled ? "any" : "open" } as const;
  const { approvals } = await (await connect()).call("GET /v1/approvals", { query });
  if (json) return printJson(approvals);
  if (approvals.length === 0) return say("Nothing waits for approval.");
  print(approvals.map(describeApproval).join("\n\n"));
  if (approvals.some(({ status }) => status === "open")) say("\nAnswer with: stint approve ID, or stint deny ID");
}

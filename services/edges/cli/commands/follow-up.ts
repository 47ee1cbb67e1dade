import type { Command } from "commander";
import type { FollowUp } from "../../../../schemas/follow-up.ts";
import { connect } from "../connect.ts";
import { addListing } from "../listing.ts";
import { JSON_OPTION, type JsonOption, oneLine, printEither } from "../output.ts";

export function addFollowUpCommands(program: Command): void {
  const group = program.command("follow-up").description("see when agents will wake by themselves");
  addListing<FollowUp>(group, {
    things: "heartbeats and follow-ups",
    fetch: async (client, query) => (await client.call("GET /v1/follow-ups", { query })).followUps,
    columns: {
      "FOLLOW-UP": ({ followUpId }) => followUpId,
      AGENT: ({ agent }) => agent,
      DUE: ({ dueAt }) => dueAt,
      SCHEDULE: ({ schedule }) => (schedule ? oneLine(`${schedule.cron} ${schedule.timezone ?? "UTC"}`, 50) : "once"),
      PROMPT: ({ prompt }) => oneLine(prompt, 50),
    },
  });
  group
    .command("cancel")
    .description("cancel a follow-up that an agent has set")
    .argument("<follow-up>")
    .option(...JSON_OPTION)
    .action(async (followUpId: string, { json }: JsonOption) => {
      const cancelled = await (await connect()).call("DELETE /v1/follow-ups/{followUpId}", { params: { followUpId } });
      printEither(json, cancelled, `${followUpId} is cancelled.`);
    });
}

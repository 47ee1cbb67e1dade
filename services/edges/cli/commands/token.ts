import { type Command, Option } from "commander";
import type { Role } from "../../../../schemas/access.ts";
import { refuseAgents } from "../caller.ts";
import { connect } from "../connect.ts";
import { numberFrom } from "../options.ts";
import { JSON_OPTION, type JsonOption, print, printEither, printJson, printTable, say } from "../output.ts";
import { localWorkspace } from "../workspace.ts";

interface TokenOptions extends JsonOption {
  workspace?: string;
}

export function addTokenCommands(program: Command): void {
  const token = program.command("token").description("give users access to a workspace");
  const command = (name: string, description: string): Command =>
    token
      .command(name)
      .description(description)
      .option("--workspace <name>", "by default this folder's")
      .option(...JSON_OPTION);

  command("create", "make a token for a user, and print it once")
    .argument("<user>")
    .addOption(
      new Option("--role <role>", "what the user may do").choices(["viewer", "member", "owner"]).default("member"),
    )
    .option("--days <n>", "let it expire", numberFrom(1, 3650))
    .action(async (user: string, { role, days, ...options }: TokenOptions & { role: Role; days?: number }) => {
      refuseAgents("get an API token");
      const request = { params: await paramsOf(options), body: { user, role, days } };
      const issued = await (await connect()).call("POST /v1/workspaces/{workspace}/tokens", request);
      if (options.json) return printJson(issued);
      say(
        `${user} is ${role} of ${issued.workspace} with this STINT_TOKEN. Revoke it with: stint token revoke ${issued.tokenId}`,
      );
      print(issued.token);
    });

  command("ls", "list the tokens").action(async (options: TokenOptions) => {
    const { tokens } = await (
      await connect()
    ).call("GET /v1/workspaces/{workspace}/tokens", { params: await paramsOf(options) });
    if (options.json) return printJson({ tokens });
    if (tokens.length === 0) return say("No tokens yet. Make one with: stint token create USER");
    const rows = tokens.map((each) => [
      each.tokenId,
      each.user ?? "",
      each.role,
      each.expiresAt ?? "never",
      each.signedInWith ? "console" : "",
    ]);
    printTable([["TOKEN", "USER", "ROLE", "EXPIRES", ""], ...rows]);
  });

  command("revoke", "end a token at once")
    .argument("<id>")
    .action(async (tokenId: string, options: TokenOptions) => {
      const params = { ...(await paramsOf(options)), tokenId };
      const revoked = await (await connect()).call("DELETE /v1/workspaces/{workspace}/tokens/{tokenId}", { params });
      printEither(options.json, revoked, `The token ${tokenId} of ${revoked.user} is revoked.`);
    });
}

async function paramsOf({ workspace }: TokenOptions): Promise<{ workspace: string }> {
  return { workspace: workspace ?? (await localWorkspace()).name };
}

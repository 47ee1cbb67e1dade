import { Argument, type Command } from "commander";
import type { OAuthCredential, Provider } from "../../../../schemas/credentials.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { PROVIDER_VARIABLES } from "../../../../schemas/provider-variables.ts";
import { connect } from "../connect.ts";
import { JSON_OPTION, type JsonOption, print, printJson, printTable, say } from "../output.ts";
import { readSecret } from "../read-secret.ts";
import { localWorkspace } from "../workspace.ts";
import { addGitHubCommands, CODE_HOST_KINDS } from "./auth-github.ts";

const BASE_URL_OPTION = [
  "--base-url <url>",
  "the one endpoint that it is sent to; by default the provider's own",
] as const;

type OAuthOptions = Pick<OAuthCredential, "tokenUrl" | "clientId" | "baseUrl">;

export function addAuthCommands(program: Command): void {
  const auth = program
    .command("auth")
    .description("keep model keys, code-host access and secrets in the server's encrypted store");
  auth
    .command("ls", { isDefault: true })
    .description("list what is stored, with this workspace's secrets; no value is ever shown")
    .option(...JSON_OPTION)
    .action(list);

  const aboutProvider = (name: string, description: string): Command =>
    auth
      .command(name)
      .description(description)
      .addArgument(new Argument("<provider>").choices(Object.keys(PROVIDER_VARIABLES)));
  aboutProvider("set", "store an API key, typed or from standard input")
    .option(...BASE_URL_OPTION)
    .option("--no-key", "for an endpoint that needs none")
    .action(setKey);
  aboutProvider(
    "oauth",
    "store OAuth tokens, which Stint then renews; standard input is the token endpoint's JSON answer",
  )
    .requiredOption("--token-url <url>", "where tokens are renewed")
    .requiredOption("--client-id <id>", "the client that they were issued to")
    .option(...BASE_URL_OPTION)
    .action(setTokens);
  aboutProvider("rm", "remove a provider's key or tokens").action(async (provider: Provider) => {
    await (await connect()).call("DELETE /v1/credentials/{provider}", { params: { provider } });
    print(`Removed the credential for ${provider}.`);
  });

  addGitHubCommands(auth);

  const secret = auth.command("secret").description("this workspace's secrets, for commands, MCP servers and webhooks");
  secret.command("set").description("store one, typed or from standard input").argument("<name>").action(setSecret);
  secret.command("rm").description("remove one").argument("<name>").action(removeSecret);
}

async function list({ json }: JsonOption): Promise<void> {
  const { name: workspace } = await localWorkspace();
  const client = await connect();
  const { credentials } = await client.call("GET /v1/credentials", {});
  const { codeHosts } = await client.call("GET /v1/code-hosts", {});
  const { secrets } = await client.call("GET /v1/workspaces/{workspace}/secrets", { params: { workspace } });
  if (json) return printJson({ credentials, codeHosts, workspace, secrets });
  if (credentials.length + codeHosts.length + secrets.length === 0)
    return say("Nothing is stored. Add a key with: stint auth set PROVIDER");
  printTable([
    ["NAME", "KIND", "FOR", "EXPIRES"],
    ...credentials.map((each) => [each.provider, each.type, each.baseUrl ?? "the provider", each.expiresAt ?? ""]),
    ...codeHosts.map(({ kind, url, appId }) => [appId ?? "github", CODE_HOST_KINDS[kind], url]),
    ...secrets.map((name) => [name, "secret", workspace]),
  ]);
}

async function setKey(provider: Provider, { baseUrl, key }: { baseUrl?: string; key: boolean }): Promise<void> {
  const body = { type: "apiKey", baseUrl, apiKey: key ? await readSecret("the key") : undefined } as const;
  await (await connect()).call("PUT /v1/credentials/{provider}", { params: { provider }, body });
  stored(provider);
}

async function setTokens(provider: Provider, options: OAuthOptions): Promise<void> {
  const body = {
    type: "oauth",
    ...options,
    ...(await tokensIn(await readSecret("the JSON with the tokens"))),
  } as const;
  await (await connect()).call("PUT /v1/credentials/{provider}", { params: { provider }, body });
  stored(provider);
}

async function tokensIn(text: string): Promise<Pick<OAuthCredential, "accessToken" | "refreshToken" | "expiresAt">> {
  const [{ Grant }, { parseJson }] = await Promise.all([
    import("../../../../infra/credentials/token-endpoint.ts"),
    import("../../../../infra/http/client.ts"),
  ]);
  const grant = Grant.safeParse(parseJson(text)).data;
  if (!grant?.refresh_token) {
    const message = "Nothing was stored. Give one JSON object with access_token, refresh_token and expires_in.";
    throw new StintError("invalid", "invalid_credential", message);
  }
  const expiresAt = new Date(Date.now() + grant.expires_in * 1000).toISOString();
  return { accessToken: grant.access_token, refreshToken: grant.refresh_token, expiresAt };
}

function stored(provider: Provider): void {
  print(`Stored the credential for ${provider}.`);
  const ahead = Object.values(PROVIDER_VARIABLES[provider]).filter((name) => process.env[name]?.trim());
  if (ahead.length > 0) say(`Your environment comes before the store, and it sets ${ahead.join(" and ")}.`);
}

async function setSecret(name: string): Promise<void> {
  const params = { workspace: (await localWorkspace()).name, name };
  const body = { value: await readSecret("the secret") };
  await (await connect()).call("PUT /v1/workspaces/{workspace}/secrets/{name}", { params, body });
  print(`Stored ${name} for ${params.workspace}. An agent gets it once its secrets setting names it, and is applied.`);
}

async function removeSecret(name: string): Promise<void> {
  const params = { workspace: (await localWorkspace()).name, name };
  await (await connect()).call("DELETE /v1/workspaces/{workspace}/secrets/{name}", { params });
  print(`Removed ${name} from ${params.workspace}.`);
}

import { text as readAll } from "node:stream/consumers";
import { Argument, type Command } from "commander";
import type { CodeHostKind } from "../../../../schemas/code-host.ts";
import { StintError } from "../../../../schemas/errors.ts";
import { connect } from "../connect.ts";
import { print } from "../output.ts";
import { readSecret } from "../read-secret.ts";

interface Address {
  url?: string;
  apiUrl?: string;
}

export const CODE_HOST_KINDS: Record<CodeHostKind, string> = { app: "GitHub App", token: "fallback token" };

export function addGitHubCommands(auth: Command): void {
  const github = auth.command("github").description("let runs fetch, push and open pull requests on GitHub");
  const withAddress = (name: string, description: string): Command =>
    github
      .command(name)
      .description(description)
      .option("--url <url>", "the address of a GitHub Enterprise Server, or on ghe.com; by default https://github.com")
      .option("--api-url <url>", "its REST API, where that is not at the usual address");
  withAddress("app", "store a GitHub App; standard input is its private key")
    .argument("<app-id>", "the app's id or client id")
    .action(setApp);
  withAddress("token", "store a personal token, which serves only the server's owner where no app does").action(
    setToken,
  );
  github
    .command("rm")
    .description("remove the app or the token")
    .addArgument(new Argument("<kind>").choices(Object.keys(CODE_HOST_KINDS)))
    .option("--url <url>", "which host's, when several have one")
    .action(remove);
}

async function setApp(appId: string, address: Address): Promise<void> {
  if (process.stdin.isTTY) {
    const message = `Nothing was stored. Give the app's private key, as in: stint auth github app ${appId} < key.pem`;
    throw new StintError("invalid", "secret_missing", message);
  }
  const body = { kind: "app", ...address, appId, privateKey: await readAll(process.stdin) } as const;
  const { url } = await (await connect()).call("PUT /v1/code-hosts", { body });
  print(`Stored the app ${appId} for ${url}. It serves the repositories that it is installed on.`);
}

async function setToken(address: Address): Promise<void> {
  const body = { kind: "token", ...address, token: await readSecret("the token") } as const;
  const { url } = await (await connect()).call("PUT /v1/code-hosts", { body });
  print(`Stored the fallback token for ${url}. It serves only runs that the server's owner asks for.`);
}

async function remove(kind: CodeHostKind, query: Pick<Address, "url">): Promise<void> {
  const { url } = await (await connect()).call("DELETE /v1/code-hosts/{kind}", { params: { kind }, query });
  print(`Removed the ${CODE_HOST_KINDS[kind]} for ${url}.`);
}

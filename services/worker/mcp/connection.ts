import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Tool as ListedTool,
} from "@modelcontextprotocol/client";
import { finishesWithin } from "../../../infra/async/pause.ts";
import type { ProcessScope } from "../../../infra/processes/scope.ts";
import { version } from "../../../infra/version.ts";
import { withSecrets } from "../../../machines/mcp-tools.ts";
import { firstChars } from "../../../machines/text/cut.ts";
import { messageOf } from "../../../schemas/errors.ts";
import type { McpServer } from "../../../schemas/settings/access.ts";
import type { Confinement } from "../confinement.ts";
import { redact } from "../tools/output/redact.ts";
import { HttpTransport } from "./http-transport.ts";
import { ProgramTransport } from "./program-transport.ts";

const DEFAULT_TIMEOUT_SECONDS = 60;
const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const MAX_REASON_CHARS = 1000;
const GOODBYE_MS = 300;

export interface Surroundings {
  processes: ProcessScope;
  confinement: Confinement;
  secretNames: readonly string[];
}

/** One session with one server. Its errors are fit for a model or a person to read. */
export class McpConnection {
  /** True once no further call can succeed. */
  isLost = false;
  readonly #client = new Client({ name: "stint", version });
  readonly #transport: ProgramTransport | HttpTransport;
  readonly #secrets: readonly string[];
  readonly #timeoutSeconds: number;

  private constructor(transport: ProgramTransport | HttpTransport, server: McpServer, secrets: readonly string[]) {
    this.#transport = transport;
    this.#secrets = secrets;
    this.#timeoutSeconds = server.timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS;
    this.#client.onclose = () => (this.isLost = true);
  }

  static async open(server: McpServer, surroundings: Surroundings, signal: AbortSignal): Promise<McpConnection> {
    const transport = await transportFor(server, surroundings);
    const connection = new McpConnection(transport, server, surroundings.confinement.secrets);
    try {
      await connection.#ask(signal, (options) => connection.#client.connect(transport, options));
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  async list(signal: AbortSignal): Promise<ListedTool[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    return (await this.#ask(signal, (options) => this.#client.listTools(undefined, options))).tools;
  }

  call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    return this.#ask(signal, (options) => this.#client.callTool({ name, arguments: input }, options));
  }

  async close(): Promise<void> {
    const transport = this.#transport;
    if ("terminateSession" in transport)
      await finishesWithin(
        GOODBYE_MS,
        transport.terminateSession().catch(() => {}),
      );
    await transport.close();
  }

  async #ask<Result>(
    signal: AbortSignal,
    ask: (options: { signal: AbortSignal; timeout: number }) => Promise<Result>,
  ): Promise<Result> {
    try {
      return await ask({ signal, timeout: this.#timeoutSeconds * 1000 });
    } catch (cause) {
      const isLate = cause instanceof SdkError && cause.code === SdkErrorCode.RequestTimeout;
      if (!isLate && !(cause instanceof ProtocolError)) this.isLost = true;
      const reason = isLate
        ? `No answer came within ${this.#timeoutSeconds} s (timeout_seconds).`
        : this.#reasonFor(cause);
      throw new Error(firstChars(redact(reason, this.#secrets), MAX_REASON_CHARS), { cause });
    }
  }

  #reasonFor(error: unknown): string {
    if (this.#transport.ending) return this.#transport.ending;
    if (error instanceof SdkHttpError) return `It answered HTTP ${error.status}. ${error.message}`;
    // `fetch` says only that it failed.
    return error instanceof TypeError && error.cause ? `${error.message}: ${messageOf(error.cause)}` : messageOf(error);
  }
}

async function transportFor(
  server: McpServer,
  { processes, confinement, secretNames }: Surroundings,
): Promise<ProgramTransport | HttpTransport> {
  const { env, folders, secrets } = confinement;
  const named = Object.fromEntries(secretNames.map((name) => [name, env[name]]));
  if ("url" in server)
    return new HttpTransport(server.url, withSecrets(server.headers ?? {}, named), MAX_MESSAGE_BYTES);
  const own = withSecrets(server.env ?? {}, named);
  const command = { file: server.command, args: server.args ?? [], cwd: folders.workdir, env: { ...env, ...own } };
  return ProgramTransport.open(processes, command, secrets, MAX_MESSAGE_BYTES);
}

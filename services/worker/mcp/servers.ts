import { messageOf } from "../../../schemas/errors.ts";
import type { Hold } from "../hold.ts";
import { redact } from "../tools/output/redact.ts";
import { createScratchDir } from "../tools/output/scratch.ts";
import type { McpConnection } from "./connection.ts";

/** A worker's sessions with a run's servers. Each starts when it is first needed, and again after it was lost. */
export class McpServers {
  readonly #hold: Hold;
  readonly #open = new Map<string, McpConnection>();

  constructor(hold: Hold) {
    this.#hold = hold;
  }

  async connection(name: string, signal: AbortSignal): Promise<McpConnection> {
    const known = this.#open.get(name);
    if (known && !known.isLost) return known;
    this.#open.delete(name);
    await known?.close();

    const { request, processes } = this.#hold;
    const { mcp_servers: servers, secrets: secretNames = [] } = request.settings;
    const server = servers?.[name];
    if (!server) throw new Error(`The agent has no MCP server ${name}.`);
    // The worker would make the calls, from outside the sandbox, with whatever the model put in them.
    if ("url" in server && request.settings.network === "off")
      throw new Error("With network: off, no server is reached by its url. Give it a command, or turn the network on.");
    const confinement = await this.#hold.confinement();
    await createScratchDir(confinement.folders.scratchDir);
    // Loaded only now, since most runs have no server.
    const { McpConnection } = await import("./connection.ts");
    const opened = await McpConnection.open(server, { processes, confinement, secretNames }, signal).catch(
      (cause: unknown) => {
        const reason = redact(messageOf(cause), confinement.secrets).replace(/\s+/g, " ");
        throw new Error(`It did not start. ${reason}`, { cause });
      },
    );
    this.#open.set(name, opened);
    return opened;
  }

  /** Never rejects. What a server leaves running ends with the run's other processes. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.#open.values()].map((connection) => connection.close()));
    this.#open.clear();
  }
}

import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { messageOf } from "../../schemas/errors.ts";
import { spawnMindingDisk } from "./full-disk.ts";
import {
  type JoinRequest,
  KEEPER_SOCKET,
  type KeeperNotice,
  type KeeperRequest,
  type Line,
  openLine,
} from "./keeper-protocol.ts";
import type { Lock } from "./lock.ts";
import { settleNatsAccess } from "./nats-access.ts";
import { diskBytes, natsCommand, natsConfig, natsUrl } from "./nats-server.ts";
import { pgliteCommand } from "./pglite-server.ts";
import type { ServerCommand } from "./server-process.ts";
import { type Supervised, supervise } from "./supervise.ts";

/** How long the servers wait for a process that died without leaving to be started again. */
const LINGER_MS = 10_000;

type Member = Line<KeeperNotice>;

/** Runs the servers of the current folder for as long as any process uses them, and then ends this process. */
export class Keeper {
  readonly #folder = process.cwd();
  readonly #lock: Lock;
  readonly #listener = createServer((socket) => this.#accept(socket));
  readonly #members = new Set<Member>();
  readonly #servers = new Map<"NATS" | "PGlite", Supervised>();
  #natsUrl: Promise<string> | undefined;
  #linger: NodeJS.Timeout | undefined;
  #isEnding = false;

  constructor(lock: Lock) {
    this.#lock = lock;
  }

  listen(): void {
    rmSync(KEEPER_SOCKET, { force: true });
    this.#listener.listen(KEEPER_SOCKET);
    this.#endIfLeftAlone();
  }

  async end(): Promise<void> {
    if (this.#isEnding) return;
    this.#isEnding = true;
    this.#listener.close();
    await Promise.all([...this.#servers.values()].map((server) => server.stop()));
    this.#lock.release();
    process.exit();
  }

  #accept(socket: Socket): void {
    const member: Member = openLine(socket, (request: KeeperRequest) => {
      if (request.type === "stop") this.#tellAll({ type: "stopped" });
      if (this.#isEnding) return;
      if (request.type === "join") void this.#join(member, request);
      else if (request.type === "leave") this.#leave(member);
      else void this.end();
    });
    void member.closed.then(() => this.#members.delete(member) && this.#endIfLeftAlone());
  }

  async #join(member: Member, { natsProgram, postgres }: JoinRequest): Promise<void> {
    const isFirst = this.#members.size === 0;
    this.#members.add(member);
    let notice: KeeperNotice;
    try {
      const url = natsProgram === undefined ? undefined : await (this.#natsUrl ??= this.#startNats(natsProgram));
      if (postgres && !this.#servers.has("PGlite")) this.#start("PGlite", pgliteCommand(this.#folder));
      notice = { type: "joined", isFirst, natsUrl: url };
    } catch (error) {
      notice = { type: "refused", reason: messageOf(error) };
    }
    // Whoever asked too late hears only the hang-up, and then starts the next keeper.
    if (!this.#isEnding) member.send(notice);
  }

  #leave(member: Member): void {
    this.#members.delete(member);
    if (this.#members.size === 0) void this.end();
    else member.hangUp();
  }

  #endIfLeftAlone(): void {
    clearTimeout(this.#linger);
    this.#linger = setTimeout(() => this.#members.size === 0 && void this.end(), LINGER_MS);
  }

  async #startNats(program: string): Promise<string> {
    try {
      const access = await settleNatsAccess(this.#folder);
      const config = natsConfig(access, diskBytes(this.#folder));
      await this.#start("NATS", natsCommand(program, this.#folder, config)).ready;
      return natsUrl(access, "stint");
    } catch (error) {
      // The next process to join may bring a program that works.
      await this.#servers.get("NATS")?.stop();
      this.#natsUrl = undefined;
      throw error;
    }
  }

  #start(name: "NATS" | "PGlite", command: ServerCommand): Supervised {
    if (this.#isEnding) throw new Error("the servers are stopping");
    const record = (text: string): void => console.error(`${new Date().toISOString()} ${name}: ${text}`);
    const onGaveUp = (): void => this.#tellAll({ type: "cannotWrite", server: name });
    const server = supervise(
      () => spawnMindingDisk(command, { onOutput: record, holds: this.#lock.forServers }, onGaveUp),
      (reason) => {
        record(`ended with ${reason}`);
        this.#tellAll({ type: "restarting", server: name, reason });
      },
    );
    this.#servers.set(name, server);
    return server;
  }

  #tellAll(notice: KeeperNotice): void {
    for (const member of this.#members) member.send(notice);
  }
}

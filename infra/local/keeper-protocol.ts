// What Stint's processes and the keeper of their servers say to each other, one JSON document a line.
import type { Socket } from "node:net";
import { createInterface } from "node:readline";

export const KEEPER_SOCKET = "keeper.sock";
export const SERVERS_LOG = "servers.log";

export type JoinRequest = {
  type: "join";
  /** The nats-server to run, if this process needs one. */
  natsProgram: string | undefined;
  postgres: boolean;
};

/** The keeper answers `leave` and `stop` by hanging up, once any servers that should end have ended. */
export type KeeperRequest = JoinRequest | { type: "leave" } | { type: "stop" };

export type KeeperNotice =
  | { type: "joined"; isFirst: boolean; natsUrl: string | undefined }
  | { type: "refused"; reason: string }
  | { type: "restarting"; server: string; reason: string }
  | { type: "cannotWrite"; server: string }
  | { type: "stopped" };

export type Line<Out> = {
  send(message: Out): void;
  hangUp(): void;
  closed: Promise<void>;
};

export function openLine<In, Out>(socket: Socket, onMessage: (message: In) => void): Line<Out> {
  // Every failure ends in `close`, which is all that either side needs to know.
  const ignore = (): void => {};
  createInterface(socket.on("error", ignore))
    .on("error", ignore)
    .on("line", (line) => onMessage(JSON.parse(line) as In));
  return {
    send: (message) => void socket.write(`${JSON.stringify(message)}\n`),
    hangUp: () => void socket.destroy(),
    closed: new Promise((resolve) => socket.on("close", () => resolve())),
  };
}

import { hash } from "node:crypto";
import { hostname } from "node:os";
import type { NatsConnection } from "@nats-io/transport-node";
import type { Home } from "../home.ts";

/** A NATS cluster may serve many homes, and `stint down` is meant for one. */
function downSubject(home: Home): string {
  return `stint.down.${hash("sha256", `${hostname()}:${home.root}`).slice(0, 16)}`;
}

export function requestDown(connection: NatsConnection, home: Home): void {
  connection.publish(downSubject(home));
}

export function onDownRequested(connection: NatsConnection, home: Home, listener: () => void): void {
  connection.subscribe(downSubject(home), { max: 1, callback: listener });
}

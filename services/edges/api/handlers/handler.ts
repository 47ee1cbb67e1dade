import type { Platform } from "../../../../infra/platform.ts";
import type { ParsedInput, RouteName, RouteOutput, StreamRouteName } from "../../../../schemas/api/routes.ts";
import type { Caller } from "../access/authenticate.ts";

export interface Call {
  platform: Platform;
  caller: Caller;
  /** Aborts when the client leaves or the server stops. */
  signal: AbortSignal;
}

/** A segment with `resumable` set is numbered, and is not sent again to a client that has seen it. */
export type Emit<Item> = (item: Item, options?: { resumable: boolean }) => Promise<void>;

/** A streaming handler checks the request first, and then returns the function that streams. */
export type Handler<Name extends RouteName> = (
  input: ParsedInput<Name>,
  call: Call,
) => Promise<Name extends StreamRouteName ? (emit: Emit<RouteOutput<Name>>) => Promise<void> : RouteOutput<Name>>;

export type Handlers<Name extends RouteName> = { [Each in Name]: Handler<Each> };

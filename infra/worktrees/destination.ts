import { join } from "node:path";
import { StintError } from "../../schemas/errors.ts";
import { Lanes } from "../async/lanes.ts";
import { type Checkout, findCheckout } from "../git/checkout.ts";
import { type Opened, type Part, workFolder } from "./manifest.ts";

/** Checkouts by the name of a repository, to take its work in place of its source. One copied from a URL needs this. */
export type Destinations = Readonly<Record<string, string>>;

export async function destinationOf(opened: Opened, part: Part, into: Destinations = {}): Promise<Checkout> {
  const [name = "", ...inside] = part.folder.split("/");
  const chosen = Object.hasOwn(into, name) ? into[name] : undefined;
  const path = chosen === undefined ? part.source : join((await findCheckout(chosen))?.top ?? chosen, ...inside);
  const checkout = path === undefined ? undefined : await findCheckout(path);
  if (checkout && checkout.top === path) return checkout;

  const cause = path === undefined ? "has no checkout on this host" : `belongs in ${path}, which is not a repository`;
  const remedy = name ? `Name a checkout with --into ${name}=PATH, or copy the files.` : "Copy the files from there.";
  const message = `The work in ${workFolder(opened.dir, part.folder)} ${cause}. ${remedy}`;
  throw new StintError("invalid", "no_destination", message);
}

const writes = new Lanes();

/** Two spaces may bring their work to one checkout, and the second must merge with what the first has written. */
export function oneAtATime<Result>(task: () => Promise<Result>): Promise<Result> {
  return writes.run("", task);
}

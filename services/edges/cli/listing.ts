import type { Command } from "commander";
import type { StintClient } from "../client/client.ts";
import { connect } from "./connect.ts";
import { wholeNumber } from "./options.ts";
import { JSON_OPTION, type JsonOption, printJson, printTable, say } from "./output.ts";
import { localWorkspace } from "./workspace.ts";

interface Listing<Item, Filter> {
  /** In the plural. */
  things: string;
  fetch(client: StintClient, query: Filter & { workspace: string }): Promise<Item[]>;
  columns: Record<string, (item: Item) => string | undefined>;
}

/** Adds `ls` for things that belong to the current workspace. Options that are added to it go into the query. */
export function addListing<Item, Filter = object>(group: Command, listing: Listing<Item, Filter>): Command {
  const { things, columns } = listing;
  return group
    .command("ls")
    .description(`list this workspace's ${things}, newest first`)
    .option("--limit <n>", "at most this many, up to 200", wholeNumber, 50)
    .option("--before <id>", "only those older than this one")
    .option(...JSON_OPTION)
    .action(async ({ json, ...filter }: JsonOption) => {
      const { name: workspace } = await localWorkspace();
      const items = await listing.fetch(await connect(), { ...(filter as Filter), workspace });
      if (json) return printJson(items);
      if (items.length === 0) return say(`No ${things} in the workspace ${workspace}.`);
      printTable([
        Object.keys(columns),
        ...items.map((item) => Object.values(columns).map((cell) => cell(item) ?? "")),
      ]);
    });
}

/** Prints the rows that have a value. */
export function printFacts(facts: [label: string, value: string | false | null | undefined][]): void {
  printTable(facts.flatMap(([label, value]) => (value ? [[label, value]] : [])));
}

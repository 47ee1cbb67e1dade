// Regenerates the JSON Schemas and the reference tables in docs/. With --check it only says which are out of date.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { settingsJsonSchema } from "../../schemas/settings/workspace.ts";
import { reportTable, routeReference, streamItemTable } from "./api.ts";
import { commandReference } from "./cli.ts";
import { envelopeTable, eventSchemas, journalOnlyTable, publicEventTable } from "./events.ts";
import { machineReference } from "./machines.ts";
import { agentSettingsTable, workspaceSettingsTable } from "./settings.ts";

const EVENT_SCHEMAS = "docs/schemas/events";

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;

/** For each page, what stands between `<!-- generated: NAME -->` and `<!-- end -->`. */
const pages: Record<string, Record<string, string>> = {
  "docs/cli.md": { commands: await commandReference(), report: reportTable() },
  "docs/api.md": { routes: routeReference(), "stream items": streamItemTable() },
  "docs/settings.md": { workspace: workspaceSettingsTable(), agent: agentSettingsTable() },
  "docs/machines.md": { machines: await machineReference() },
  "docs/events.md": {
    envelope: envelopeTable(),
    public: publicEventTable({ steps: false }),
    steps: publicEventTable({ steps: true }),
    journal: journalOnlyTable(),
  },
};

const read = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : undefined);
const asJson = (value: object) => `${JSON.stringify(value, null, 2)}\n`;

function fill(path: string, parts: Record<string, string>): string {
  let page = readFileSync(path, "utf8");
  for (const [name, text] of Object.entries(parts)) {
    const place = new RegExp(`(<!-- generated: ${name} -->).*?(<!-- end -->)`, "s");
    if (!place.test(page)) throw new Error(`${path} lacks the markers for "${name}".`);
    page = page.replace(place, (_whole, start, end) => `${start}\n\n${text}\n\n${end}`);
  }
  return page;
}

// A schema whose event is gone keeps the content undefined, and is deleted.
const wanted = new Map<string, string | undefined>();
for (const name of existsSync(EVENT_SCHEMAS) ? readdirSync(EVENT_SCHEMAS) : [])
  wanted.set(`${EVENT_SCHEMAS}/${name}`, undefined);
for (const [type, schema] of eventSchemas()) wanted.set(`${EVENT_SCHEMAS}/${type}.json`, asJson(schema));
wanted.set("docs/schemas/stint.schema.json", asJson(settingsJsonSchema()));
for (const [path, parts] of Object.entries(pages)) wanted.set(path, fill(path, parts));

for (const [path, content] of wanted) {
  if (read(path) === content) continue;
  if (check) {
    console.error(`${path} is out of date. Run: npm run docs`);
    process.exitCode = 1;
  } else if (content === undefined) {
    rmSync(path);
  } else {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    console.log(`Wrote ${path}`);
  }
}

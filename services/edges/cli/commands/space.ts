import { type Command, InvalidArgumentError, Option } from "commander";
import type { SpaceView } from "../../../../schemas/api/spaces.ts";
import { StintError } from "../../../../schemas/errors.ts";
import type { SpaceOptions } from "../../../../schemas/events/space.ts";
import type { Guardrails } from "../../../../schemas/guardrails.ts";
import { refuseAgents, userName } from "../caller.ts";
import { connect } from "../connect.ts";
import { commaList, modeOption, wholeNumber } from "../options.ts";
import { type JsonOption, print, printEither, printJson, say } from "../output.ts";
import { printMessage, printSpace, printSpaces } from "../render/space.ts";
import { subcommandsOf } from "../subcommands.ts";
import { fromWorkspace, localWorkspace, noteWaiting } from "../workspace.ts";

type Rule = [subject: string, verdict: string];

interface ChangeOptions extends JsonOption, Pick<SpaceOptions, "title" | "mode"> {
  checker?: string | false;
  rule?: Rule[];
}

export function addSpaceCommands(program: Command): void {
  const space = program
    .command("space")
    .description("conversations between people and agents; talk with stint run --space");
  const command = subcommandsOf(space);
  const withOptions = (each: Command): Command =>
    each
      .option("--title <text>", "a name for people")
      .addOption(modeOption())
      .option("--checker <agent>", "the agent that reviews the others' finished work")
      .addOption(
        new Option(
          "--rule <subject=verdict>",
          "a guardrail, as gitPush=deny or 'npm publish=prompt'; unset removes it; may be repeated",
        ).argParser(addRule),
      );

  command("ls", "list this workspace's spaces, the last active first")
    .option("--deleted", "deleted ones too")
    .option("--limit <n>", "at most this many, up to 1000", wholeNumber, 50)
    .option("--before <space>", "only those after this one in the list")
    .action(list);
  withOptions(command("create", "make a space, and print its id"))
    .option("--in-place", "work in the current folder, and not in a copy of its repository")
    .option("--repos <names>", "only these of the workspace's repositories", commaList)
    .action(create);
  command("show", "show a space, its to-do list and who is at work")
    .argument("<space>")
    .action(async (spaceId: string, options: JsonOption) =>
      show(await (await connect()).call("GET /v1/spaces/{spaceId}", { params: { spaceId } }), options),
    );
  withOptions(command("set", "change a space's title, mode, checker or rules"))
    .option("--no-checker", "let nobody check")
    .argument("<space>")
    .action(change);
  command("messages", "print a space's newest messages")
    .argument("<space>")
    .option("--limit <n>", "at most this many, up to 1000", wholeNumber, 50)
    .option("--after <number>", "those just after this one", wholeNumber)
    .addOption(new Option("--before <number>", "those just before this one").argParser(wholeNumber).conflicts("follow"))
    .option("-f, --follow", "go on with each new one")
    .action(messages);
  command("take-over", "pause the space's agents, and start none, while you work in it")
    .argument("<space>")
    .action(takeOver);
  command("hand-back", "let the agents go on, and tell them what changed")
    .argument("<space>")
    .argument("[note]", "what else they should know")
    .action(handBack);
}

function addRule(text: string, earlier: Rule[] = []): Rule[] {
  const [, subject, verdict] = /^(.+)=(allow|prompt|deny|unset)$/.exec(text) ?? [];
  if (!subject || !verdict)
    throw new InvalidArgumentError("Write a class or a command, =, and allow, prompt, deny or unset.");
  return [...earlier, [subject, verdict]];
}

/** A subject in camel case is a class of effects, so that a mistyped one is refused and not taken for a command. */
function withRules({ commands, ...classes }: Guardrails, rules: Rule[]): Guardrails {
  const isClass = ([subject]: Rule): boolean => /^([a-z]+([A-Z][a-z]+)+|unreadable)$/.test(subject);
  const merge = (before: object | undefined, changes: Rule[]): object =>
    Object.fromEntries(
      Object.entries({ ...before, ...Object.fromEntries(changes) }).filter(([, verdict]) => verdict !== "unset"),
    );
  return {
    ...merge(classes, rules.filter(isClass)),
    commands: {
      ...merge(
        commands,
        rules.filter((rule) => !isClass(rule)),
      ),
    },
  };
}

function optionsOf({ title, mode, checker, rule }: ChangeOptions, rules: Guardrails = {}): SpaceOptions {
  if (rule) refuseAgents("change a space's rules");
  return { title, mode, checker: checker === false ? null : checker, guardrails: rule && withRules(rules, rule) };
}

function show(space: SpaceView, { json }: JsonOption): void {
  (json ? printJson : printSpace)(space);
}

async function list({
  json,
  ...filter
}: JsonOption & { deleted?: boolean; limit: number; before?: string }): Promise<void> {
  const workspace = (await localWorkspace()).name;
  const { spaces } = await (await connect()).call("GET /v1/spaces", { query: { ...filter, workspace } });
  if (json) return printJson(spaces);
  return spaces.length > 0 ? printSpaces(spaces) : say(`No spaces in the workspace ${workspace}.`);
}

async function create(options: ChangeOptions & { inPlace?: boolean; repos?: string[] }): Promise<void> {
  const local = await localWorkspace();
  const place = { folder: local.folder, inPlace: options.inPlace, repositories: options.repos };
  const body = { ...fromWorkspace(local), ...place, ...optionsOf(options) };
  const client = await connect();
  await noteWaiting(client, local);
  const space = await client.call("POST /v1/spaces", { body });
  printEither(options.json, space, space.spaceId);
}

async function change(spaceId: string, options: ChangeOptions): Promise<void> {
  if (Object.values(optionsOf(options)).every((value) => value === undefined))
    throw new StintError("invalid", "nothing_to_set", "Say what to change: --title, --mode, --checker or --rule.");
  const client = await connect();
  const params = { spaceId };
  const { guardrails } = await client.call("GET /v1/spaces/{spaceId}", { params });
  show(await client.call("PATCH /v1/spaces/{spaceId}", { params, body: optionsOf(options, guardrails) }), options);
}

async function messages(
  spaceId: string,
  { json, follow, ...query }: JsonOption & { follow?: boolean; limit: number; before?: number; after?: number },
): Promise<void> {
  const client = await connect();
  const params = { spaceId };
  const page = await client.call("GET /v1/spaces/{spaceId}/messages", { params, query });
  if (json && !follow) return printJson(page.messages);
  const printOne = json ? printJson : printMessage;
  for (const message of page.messages) printOne(message);
  if (!follow) return page.messages.length === 0 ? say("No messages.") : undefined;
  const after = page.messages.at(-1)?.number ?? query.after ?? 0;
  for await (const message of client.stream("GET /v1/spaces/{spaceId}/stream", { params, query: { after } }))
    printOne(message);
}

async function takeOver(spaceId: string, { json }: JsonOption): Promise<void> {
  const request = { params: { spaceId }, body: { author: userName() } };
  const space = await (await connect()).call("POST /v1/spaces/{spaceId}/take-over", request);
  if (json) return printJson(space);
  for (const { agent, runId } of space.working) say(`${agent} finishes its turn, and then pauses (${runId}).`);
  say(`You hold the space. When you are done: stint space hand-back ${spaceId}`);
  if (space.workdir) print(space.workdir);
}

async function handBack(spaceId: string, note: string | undefined, { json }: JsonOption): Promise<void> {
  refuseAgents("hand a space back");
  const request = { params: { spaceId }, body: { author: userName(), note } };
  const result = await (await connect()).call("POST /v1/spaces/{spaceId}/hand-back", request);
  printEither(json, result, result.told);
}

// Takes a picture of every page, into the folder given. The README's is run.png.
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { openTeam } from "./team.ts";

const folder = process.argv[2] ?? ".";
const calling = (name: string, input: object, text?: string) => ({ text, calls: [{ name, input }] });
const bash = (command: string, text?: string) => calling("bash", { command }, text);
const never = () => new Promise<string>(() => {});
const edit = { path: "median.js", old_string: "toSorted()", new_string: "toSorted((a, b) => a - b)" };

const team = await openTeam();
try {
  const looks = Array.from({ length: 9 }, (_, index) => bash(`seq -f 'line %g of the build log, part ${index}' 150`));
  const { runId, spaceId } = await team.start("Fix the failing test of median, and deploy to staging.", [
    ...looks,
    {
      thinking: "The failure should name the case.",
      ...bash("node --test", "The build is clean, so I will run the tests."),
    },
    calling("read", { path: "median.js" }),
    calling(
      "task",
      { prompt: "Look for other callers of sort." },
      "`toSorted()` compares numbers as **text**. A subagent will look for the same mistake elsewhere.",
    ),
    calling("edit", edit, "There is no other caller. Mending it:"),
    bash("node --test"),
    bash("./deploy.sh staging", "The tests pass. Deploying."),
  ]);
  await team.start("Upgrade the date library and mend what breaks.", [bash("ls"), never]);
  await team.start("Explain why the nightly import is slow.", [bash("ls"), "It reads each row twice."]);
  await team.start("Add retries to the upload client.", [{ status: 401 }]);
  await team.cli.json(["pipeline", "run", "release"]);
  await team.cli.json(["ticket", "create", "Round the median of an even list"]);
  await team.cli.json(["ticket", "create", "Document the empty list", "--agent", "coder"]);
  await team.open(`/runs/${runId}`);
  await team.page.getByRole("button", { name: "Approve" }).waitFor({ timeout: 60_000 });

  const pages = {
    runs: "",
    run: `/runs/${runId}`,
    turns: `/runs/${runId}/turns?turn=10`,
    spaces: `/spaces/${spaceId}`,
  };
  const others = ["inbox", "agents", "pipelines", "tickets"].map((name) => [name, `/${name}`] as const);
  for (const [name, path] of [...Object.entries(pages), ...others]) {
    await team.open(path);
    await setTimeout(2500);
    if (name === "run") await team.page.locator("summary", { hasText: "edit" }).click();
    for (const colorScheme of ["dark", "light"] as const) {
      await team.page.emulateMedia({ colorScheme });
      await setTimeout(300);
      await team.page.screenshot({ path: join(folder, `${name}${colorScheme === "dark" ? "-dark" : ""}.png`) });
    }
  }
} finally {
  await team.close();
}

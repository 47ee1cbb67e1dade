import { join } from "node:path";
import { removeFolder, temporaryFolder } from "../../support/servers/test-server.ts";
import { defineTool, startBuiltStint, z } from "../built.ts";
import { databaseBytes, folderBytes } from "../storage.ts";
import { type Contender, type Job, modelStep, type Surroundings, toolStep } from "../workload.ts";

/** The library with every service. A run's last model call is its answer, so it makes one more than the peers do. */
export async function start({ databaseUrl }: Surroundings): Promise<Contender> {
  const home = temporaryFolder("bench");
  const stint = await openLibrary({ PATH: process.env.PATH, STINT_HOME: home, STINT_DATABASE_URL: databaseUrl });
  // The read models must be at work before anything is measured.
  await stint.client.call("GET /v1/runs", { query: { limit: 1 } });

  return {
    run: (job) => runJob(stint, home, job),
    storedBytes: async () =>
      databaseUrl ? (await folderBytes(join(home, "servers"))) + (await databaseBytes(databaseUrl)) : folderBytes(home),
    async stop() {
      await stint.stop();
      removeFolder(home);
    },
  };
}

export function openLibrary(env: NodeJS.ProcessEnv) {
  const input = z.object({ turn: z.number() });
  return startBuiltStint({
    env,
    tools: [defineTool({ name: "effect", description: "Has an effect.", input, readOnly: false, run: toolStep })],
    models: {
      "bench/step": {
        async reply({ messages }) {
          const [task, last] = [messages[0], messages.at(-1)];
          const job: Job = JSON.parse(/{"turns".*?}/.exec(task?.role === "user" ? task.text : "")![0]);
          const turn = last?.role === "tool" ? Number(last.callId.slice("call_".length)) + 1 : 1;
          const { text, call } = await modelStep(turn, job.modelMs);
          const calls = turn > job.turns ? [] : [{ type: "toolCall", ...call } as const];
          const usage = {
            inputTokens: 175 * (messages.length + 1),
            outputTokens: 110,
            cacheReadTokens: 0,
            cacheWriteTokens: 0,
            estimated: false,
          };
          return { parts: [{ type: "text", text }, ...calls], usage, truncated: false };
        },
        costCents: ({ inputTokens, outputTokens }) => (3 * inputTokens + 15 * outputTokens) / 1e4,
      },
    },
  });
}

export async function runJob(stint: Awaited<ReturnType<typeof openLibrary>>, folder: string, job: Job) {
  const settings = { model: "bench/step", tools: ["effect"], max_turns: 0 };
  const ending = await stint.run({ prompt: JSON.stringify(job), folder, inPlace: true, settings });
  if (ending.status !== "completed" || ending.total.turns !== job.turns + 1) throw new Error(JSON.stringify(ending));
  return ending;
}

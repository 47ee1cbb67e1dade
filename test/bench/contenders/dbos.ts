import { requirePeer } from "../peers.ts";
import { databaseBytes } from "../storage.ts";
import { type Contender, type Job, modelStep, type Surroundings, toolStep } from "../workload.ts";

export async function start({ peersFolder, databaseUrl }: Surroundings): Promise<Contender> {
  const { DBOS } = requirePeer(peersFolder, "@dbos-inc/dbos-sdk");
  const agent = DBOS.registerWorkflow(
    async ({ turns, modelMs }: Job) => {
      for (let turn = 1; turn <= turns; turn++) {
        await DBOS.runStep(() => modelStep(turn, modelMs), { name: "model" });
        await DBOS.runStep(async () => toolStep(), { name: "tool" });
      }
    },
    { name: "agent" },
  );
  DBOS.setConfig({
    name: "bench",
    systemDatabaseUrl: databaseUrl,
    systemDatabasePoolSize: 10,
    enableOTLP: false,
    runAdminServer: false,
    logLevel: "error",
  });
  await DBOS.launch();
  return { run: (job) => agent(job), storedBytes: () => databaseBytes(databaseUrl!), stop: () => DBOS.shutdown() };
}

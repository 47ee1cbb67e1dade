import { getEachMessage, sendMessage } from "execa";
import { type Contender, MEASURES } from "./workload.ts";

// Each contender has a process to itself, and measures when it is asked to.
const [name, surroundings] = process.argv.slice(2);
const contender: Contender = await (await import(`./contenders/${name}.ts`)).start(JSON.parse(surroundings!));
const answers = { ...MEASURES, storedBytes: () => contender.storedBytes() };
try {
  await sendMessage("ready");
  for await (const asked of getEachMessage())
    await sendMessage(await answers[asked as keyof typeof answers](contender));
} finally {
  await contender.stop();
}
process.exit();

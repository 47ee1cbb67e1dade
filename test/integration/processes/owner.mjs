// A worker that starts one command and then waits to be killed or frozen.
import { ProcessSupervisor } from "#dist/infra/processes/supervisor.js";

const [storeId, script, when] = process.argv.slice(2);
const scope = new ProcessSupervisor({ storeId }).scope({ rootRunId: "chain", runId: "run", epoch: 1 });
const command = { file: "bash", args: ["-c", script], cwd: "/", env: {} };
const { pid } = await scope.startCommand(command, (chunk) => void process.stdout.write(chunk.toString()));
console.log(`pid ${pid}`);
if (when === "dies-at-once") process.kill(process.pid, "SIGKILL");
process.stdin.resume();

// The program that a watcher becomes when its supervisor has died.
import { endProcesses } from "./end-processes.ts";
import { Ledger } from "./ledger.ts";

const [, , supervisorId = ""] = process.argv;
try {
  await endProcesses((marker) => marker.supervisorId === supervisorId, supervisorId);
} finally {
  new Ledger(supervisorId).destroy();
}

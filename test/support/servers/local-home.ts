import { readdirSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { onTestFinished } from "vitest";
import { type Home, openHome } from "../../../infra/home.ts";
import { stopLocalServers } from "../../../infra/local/servers.ts";
import { removeFolder, temporaryFolder } from "./test-server.ts";

/** A home for the current test. Its servers are stopped and its files deleted afterwards. */
export function temporaryHome(name = "home"): Home {
  const parent = temporaryFolder("home");
  const home = openHome(join(parent, name));
  onTestFinished(async () => {
    await stopLocalServers(home);
    removeFolder(parent);
  });
  return home;
}

/** The ids of a home's keeper and of the servers in its process group, as far as they live. */
export function localProcesses(home: Home): { keeper?: number; nats?: number; pglite?: number } {
  const group = Number.parseInt(readdirSync(join(home.servers, "lock"))[0] ?? "");
  const members = processes().filter((process) => process.group === group);
  const running = (text: string) => members.find(({ command }) => command.includes(text))?.pid;
  return { keeper: running("keeper-main"), nats: running("nats.conf"), pglite: running("pglite-main") };
}

/** Every living process of this host. */
export function processes() {
  const { stdout } = execaSync("ps", ["-axww", "-o", "pid=,pgid=,stat=,args="]);
  return stdout
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state?.startsWith("Z"))
    .map(([pid, group, , ...words]) => ({ pid: Number(pid), group: Number(group), command: words.join(" ") }));
}

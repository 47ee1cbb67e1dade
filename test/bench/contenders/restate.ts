import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http2";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { request } from "undici";
import { becomesTrueWithin } from "../../../infra/async/pause.ts";
import { findFreePort } from "../../../infra/local/ports.ts";
import { removeFolder, temporaryFolder } from "../../support/servers/test-server.ts";
import { requirePeer } from "../peers.ts";
import { folderBytes } from "../storage.ts";
import { type Contender, type Job, modelStep, type Surroundings, toolStep } from "../workload.ts";

/** Two partitions are its best on two cores. It syncs its log by default. */
const settings = (node: number, admin: number, ingress: number) => `
default-num-partitions = 2
disable-telemetry = true
log-filter = "error"
listen-mode = "tcp"
bind-ip = "127.0.0.1"
advertised-host = "127.0.0.1"
bind-port = ${node}
[admin]
bind-port = ${admin}
[ingress]
bind-port = ${ingress}
`;

async function post(port: number, path: string, json: object) {
  const options = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(json),
  } as const;
  const { statusCode, body } = await request(`http://127.0.0.1:${port}${path}`, options);
  const text = await body.text();
  if (statusCode >= 300) throw new Error(`Restate answered ${statusCode}: ${text}`);
}

export async function start({ peersFolder }: Surroundings): Promise<Contender> {
  process.env.RESTATE_LOGGING = "ERROR";
  const restate = requirePeer(peersFolder, "@restatedev/restate-sdk");
  const handlers = {
    async run(context: any, { turns, modelMs }: Job) {
      for (let turn = 1; turn <= turns; turn++) {
        await context.run("model", () => modelStep(turn, modelMs));
        await context.run("tool", toolStep);
      }
    },
  };
  const endpoint = createServer(
    restate.createEndpointHandler({ services: [restate.service({ name: "agent", handlers })] }),
  );
  await once(endpoint.listen(0, "127.0.0.1"), "listening");

  const cwd = temporaryFolder("restate");
  const [node, admin, ingress] = [await findFreePort(), await findFreePort(), await findFreePort()];
  writeFileSync(join(cwd, "restate.toml"), settings(node, admin, ingress));
  const program = join(
    peersFolder,
    `node_modules/@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`,
  );
  const server = execa(program, ["--config-file", "restate.toml"], { cwd, env: {}, extendEnv: false, reject: false });

  const uri = `http://127.0.0.1:${(endpoint.address() as AddressInfo).port}`;
  await becomesTrueWithin(60_000, () =>
    post(admin, "/deployments", { uri }).then(
      () => true,
      () => false,
    ),
  );
  const run = (job: Job) => post(ingress, "/agent/run", job);
  await becomesTrueWithin(60_000, () =>
    run({ turns: 1, modelMs: 0 }).then(
      () => true,
      () => false,
    ),
  );
  return {
    run,
    storedBytes: () => folderBytes(cwd),
    async stop() {
      server.kill("SIGKILL");
      await server;
      endpoint.close();
      removeFolder(cwd);
    },
  };
}

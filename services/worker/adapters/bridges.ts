import type { Command } from "../../../infra/processes/scope.ts";

// These two programs run inside the sandbox, which hides Stint's own files, so they are passed as text.

/** Posts each line of its input, and prints the messages of each answer, whether that is JSON or an event stream. */
const MCP_BRIDGE = `
const { STINT_MCP_URL: url, STINT_RUN_TOKEN: token } = process.env;
const headers = {
  authorization: "Bearer " + token,
  "content-type": "application/json",
  accept: "application/json, text/event-stream",
};
require("node:readline").createInterface(process.stdin).on("line", async (body) => {
  const answer = await (await fetch(url, { method: "POST", headers, body })).text();
  for (const line of answer.split("\\n")) if (/^(data: )?\\{/.test(line)) console.log(line.replace(/^data: /, ""));
});`;

/** Joins a port to a unix socket, and runs a program for as long as that lasts. */
const PORT_BRIDGE = `
const net = require("node:net");
const [port, socket, file, ...args] = process.argv.slice(1);
const join = (client) => require("node:stream").pipeline(client, net.connect(socket), client, () => {});
net.createServer(join).listen(Number(port), "127.0.0.1", () => {
  require("node:child_process").spawn(file, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
});`;

/** Stint's MCP server, for an agent that can only start one. */
export const mcpOverStdio = { command: process.execPath, args: ["--eval", MCP_BRIDGE] };

/** A sandbox with no network has a loopback of its own. This puts the gateway on it, at the same address. */
export function withGatewayInside(command: Command, url: string, socket: string): Command {
  const args = ["--eval", PORT_BRIDGE, "--", new URL(url).port, socket, command.file, ...command.args];
  return { ...command, file: process.execPath, args };
}

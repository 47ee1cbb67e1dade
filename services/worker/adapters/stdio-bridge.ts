/** Posts each line of its input, and prints the messages of each answer, whether that is JSON or an event stream. */
const PROGRAM = `
const { STINT_MCP_URL: url, STINT_RUN_TOKEN: token } = process.env;
const headers = {
  authorization: "Bearer " + token,
  "content-type": "application/json",
  accept: "application/json, text/event-stream",
};
require("node:readline").createInterface(process.stdin).on("line", async (body) => {
  const answer = await (await fetch(url, { method: "POST", headers, body })).text();
  for (const [, message] of answer.matchAll(/^(?:data: )?(\\{.*)$/gm)) console.log(message);
});`;

/** Stint's MCP server for an agent that can only start one. It is no file, since the sandbox hides Stint's own. */
export const stdioBridge = { command: process.execPath, args: ["--eval", PROGRAM] };

import type { ScriptedReply, ScriptedRequest } from "../../../test/support/scripted-model/types.ts";

const FILTERS = { upper: "tr a-z A-Z", slug: "tr ' ' -", first: "cut -d ' ' -f 1" };

const call = (name: string, input: object): ScriptedReply => ({ calls: [{ name, input }] });

/** Plays the planner, the coders and the reviewer. Like a real model, it repeats a call that a crash cut off. */
export function playModel({ tools, messages, last }: ScriptedRequest): ScriptedReply {
  if (last.role === "tool" && !last.text.startsWith("[interrupted")) return { text: "Done." };
  if (tools.includes("submit_plan")) {
    const steps = Object.keys(FILTERS).map((id) => ({ id, task: `Write ${id}.sh.` }));
    return call("submit_plan", { goal: "Write the three filters.", steps });
  }
  if (tools.includes("post_review"))
    return call("post_review", { verdict: "approve", summary: "Each does one thing." });
  const [name, command] = Object.entries(FILTERS).find(([id]) => messages[0]?.text.includes(`${id}.sh`)) ?? [];
  return name ? call("write", { path: `${name}.sh`, content: `${command}\n` }) : { text: "I only know the example." };
}

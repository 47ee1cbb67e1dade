import { realPathOf, startingAt } from "../../../infra/files/paths.ts";
import { type AnnouncedCall, harnessCallsFor, kindOf, whyNoSuchCall } from "../../../machines/adapters/calls.ts";
import { strictness } from "../../../machines/guardrails/rules.ts";
import type { Objection } from "../../../machines/run/approval.ts";
import type { ToolCall } from "../../../schemas/conversation.ts";
import type { Verdict } from "../../../schemas/guardrails.ts";
import { describeCall, objectionTo } from "../harness/guard.ts";
import type { Hold } from "../hold.ts";

type Ruling = Objection & { verdict: Verdict };

/** The strictest rule against an outside agent's call, in any account of it: its mode, its `tools` or a guardrail. */
export async function objectionToAgent(hold: Hold, ...accounts: AnnouncedCall[]): Promise<Ruling | undefined> {
  const rulings = await Promise.all(accounts.map((call) => rulingsOn(hold, call)));
  return rulings.flat().sort((a, b) => strictness(b.verdict) - strictness(a.verdict))[0];
}

async function rulingsOn(hold: Hold, call: AnnouncedCall): Promise<Ruling[]> {
  const kind = kindOf(call);
  const detail = describeCall({ ...call, type: "toolCall" });
  const reason = kind && whyNoSuchCall(kind, hold.request);
  if (reason) return [{ verdict: "deny", reason, detail }];
  const confinement = await hold.confinement();
  const decisions = harnessCallsFor(call).map(async (each) =>
    objectionTo(hold, confinement, await withRealPath(each, confinement.folders.workdir)),
  );
  return (await Promise.all(decisions)).flatMap((decision) => (decision ? { ...decision, detail } : []));
}

/** The harness's file tools resolve symlinks by themselves, and an agent's may not. A loop leaves no path to read. */
async function withRealPath(call: ToolCall, workdir: string): Promise<ToolCall> {
  const { path } = call.input;
  if (typeof path !== "string") return call;
  return { ...call, input: { path: await realPathOf(startingAt(workdir, path)).catch(() => undefined) } };
}

import { pause } from "../../../infra/async/pause.ts";
import { describePush, isCoveredBy, pushAsCall, pushIdOf } from "../../../machines/code-host/push.ts";
import { partsForRun } from "../../../machines/guardrails/for-run.ts";
import { NO_APPROVER, type Objection, refusalOf, requestApproval } from "../../../machines/run/approval.ts";
import { approvedPushes, lastHeld, openPushes, settlePush } from "../../../machines/run/held-pushes.ts";
import { phaseOf } from "../../../machines/run/machine.ts";
import type { Push } from "../../../schemas/code-host.ts";
import type { ToolCall } from "../../../schemas/conversation.ts";
import { StintError } from "../../../schemas/errors.ts";
import type { NewRunEvent } from "../../../schemas/events/run.ts";
import { decideIn, surroundingsOf } from "../harness/guard.ts";
import { storeBeforeActing } from "../harness/run-tool.ts";
import type { Hold } from "../hold.ts";

const POLL_MS = 50;
const MAX_OPEN_REQUESTS = 10;

type Ruling = { verdict: "allowed" | "denied" | "held"; reason: string };

/** Asks the `gitPush` rule about the refs that a push really names, and a person where the rule says so. */
export class PushRule {
  readonly #hold: Hold;
  readonly #pushesOf = new WeakMap<ToolCall, number>();

  constructor(hold: Hold) {
    this.#hold = hold;
  }

  /** Why the push may not go on, if it may not. The ruling is in the journal by then. */
  async objectionTo(push: Push, leaving: AbortSignal): Promise<string | undefined> {
    const ruling = await this.#rule(push, leaving);
    this.#record({ type: "PushDecided", data: { ...push, ...ruling } });
    await storeBeforeActing(this.#hold);
    return ruling.verdict === "allowed" ? undefined : ruling.reason;
  }

  async #rule(push: Push, leaving: AbortSignal): Promise<Ruling> {
    const hold = this.#hold;
    const confinement = await hold.confinement();
    const { verdict, reason } = await decideIn(hold, confinement, pushAsCall(push));
    if (verdict !== "prompt") return { verdict: verdict === "allow" ? "allowed" : "denied", reason };

    const pushId = pushIdOf(push);
    if (approvedPushes(hold.context).includes(pushId)) return { verdict: "allowed", reason: "A person approved it." };
    for (const { call, started, isApproved } of hold.context.openCalls) {
      const line =
        started && isApproved
          ? partsForRun({ name: "bash", input: call.input }, surroundingsOf(hold, confinement))
          : [];
      const pushesMade = this.#pushesOf.get(call) ?? 0;
      if (!isCoveredBy(line, pushesMade, push)) continue;
      this.#pushesOf.set(call, pushesMade + 1);
      return { verdict: "allowed", reason: "A person approved the command." };
    }
    return this.#ask(pushId, { reason, detail: describePush(push) }, leaving);
  }

  /** Git is kept waiting for a while, so that a script can go on. The request outlasts that, and this worker. */
  async #ask(pushId: string, objection: Objection, leaving: AbortSignal): Promise<Ruling> {
    const hold = this.#hold;
    const { settings, shell } = hold.request;
    const deny = (why: string): Ruling => ({ verdict: "denied", reason: `${objection.reason} ${why}` });
    const earlier = lastHeld(hold.context, pushId);
    if (!earlier || earlier.outcome === "expired") {
      if (settings.approval_timeout_seconds === 0) return deny(NO_APPROVER);
      if (openPushes(hold.context).length >= MAX_OPEN_REQUESTS) return deny("Too many pushes wait for one already.");
      this.#record(...requestApproval(hold.context, objection, Date.now(), pushId));
    }

    const untilMs = shell ? Infinity : performance.now() + settings.timeout_seconds * 500;
    for (; !leaving.aborted; await pause(POLL_MS, leaving)) {
      const open = lastHeld(hold.context, pushId);
      if (open) this.#record(...settlePush(hold.context, open));
      const { outcome, answer } = lastHeld(hold.context, pushId) ?? {};
      if (outcome === "approved") return { verdict: "allowed", reason: `${answer?.by} approved it.` };
      if (outcome) return deny(refusalOf(outcome, answer));
      if (performance.now() >= untilMs) break;
    }
    return { verdict: "held", reason: `${objection.reason} A person has been asked, and you are told the answer.` };
  }

  /** A background job may push while the run is ending. */
  #record(...events: NewRunEvent[]): void {
    if (phaseOf(this.#hold.log.state.run) !== "running")
      throw new StintError("conflict", "run_over", "The run has stopped, and cannot push.");
    if (events.length > 0) this.#hold.record(...events);
  }
}

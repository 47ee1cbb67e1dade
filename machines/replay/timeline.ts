import type { Decision, Timeline, TurnStep } from "../../schemas/replay.ts";
import type { CostCents, Spend } from "../../schemas/usage.ts";
import { estimateTokens } from "../context/estimate.ts";
import { livenessOf } from "../liveness/liveness.ts";
import { activityOf, phaseOf } from "../run/machine.ts";
import { addSpend, noSpend } from "../run/spend.ts";
import { type RunState, runStateEntity } from "../run/state.ts";
import { decisionIn } from "./decisions.ts";
import type { Move } from "./walk.ts";

function stateName({ run }: RunState): string {
  return activityOf(run) ?? phaseOf(run);
}

/** Sums a chain up, one event after another. */
export class TimelineBuilder {
  readonly #runs: Timeline["runs"] = [];
  readonly #turns: TurnStep[] = [];
  #forkOf: Timeline["forkOf"];
  #state = runStateEntity.initial;
  /** What the chain's earlier runs spent. */
  #inherited: Spend = noSpend(true);
  #centsAtLastReply = 0;
  /** What lies between two turns belongs to the next, which it leads up to. */
  #ahead = { decisions: new Array<Decision>(), states: new Set<string>() };

  add(move: Move): void {
    const { event, before, after } = move;
    if (event.type === "run.requested") {
      const { runId, adapter, settings, forkOf } = event.data;
      this.#runs.push({ runId, adapter, model: settings.model });
      this.#forkOf ??= forkOf && { runId: forkOf.runId, turn: forkOf.turn };
    }
    if (event.type === "run.started") Object.assign(this.#runs.at(-1) ?? {}, { windowTokens: event.data.windowTokens });
    if (before.state === runStateEntity.initial) this.#inherited = this.#spend;
    this.#state = after.state;
    if (after.turn > before.turn) this.#openTurn(move);

    const decision = decisionIn(move);
    const turn = this.#turns.at(-1);
    if (turn && belongsToLastTurn(move)) {
      if (decision) (after.awaitsReply ? turn.before : turn.after).push(decision);
      this.#note(turn, move);
    } else {
      if (decision) this.#ahead.decisions.push(decision);
      this.#ahead.states.add(stateName(after.state));
    }
  }

  get timeline(): Timeline {
    return {
      runs: this.#runs,
      forkOf: this.#forkOf,
      state: stateName(this.#state),
      liveness: livenessOf(this.#state.liveness),
      spend: this.#spend,
      turns: this.#turns,
      closing: this.#ahead.decisions,
    };
  }

  get #spend(): Spend {
    return addSpend(this.#inherited, this.#state.run.context.spend);
  }

  #openTurn({ event, before, after }: Move): void {
    this.#turns.push({
      turn: after.turn,
      runId: after.runId,
      at: event.at,
      outcome: "unanswered",
      states: [...this.#ahead.states.add(stateName(before.state))],
      liveness: "alive",
      contextTokens: estimateTokens(before.state.conversation),
      inputTokens: 0,
      outputTokens: 0,
      costCents: 0,
      elapsedMs: 0,
      tools: [],
      failedTools: 0,
      before: this.#ahead.decisions,
      after: [],
    });
    this.#ahead = { decisions: [], states: new Set() };
  }

  #note(turn: TurnStep, { event, before, after }: Move): void {
    const state = stateName(after.state);
    if (!turn.states.includes(state)) turn.states.push(state);
    turn.liveness = livenessOf(after.state.liveness);
    if ("elapsedMs" in event.data) turn.elapsedMs += event.data.elapsedMs;
    if (event.type === "tool.completed" && event.data.isError) turn.failedTools++;
    if (event.type !== "model.replied") return;
    const { parts, usage, finale } = event.data;
    turn.outcome = finale ? "finale" : "replied";
    turn.contextTokens = estimateTokens(before.state.conversation);
    turn.inputTokens = usage.inputTokens;
    turn.outputTokens = usage.outputTokens;
    turn.costCents = this.#centsSinceLastReply();
    turn.tools = parts.flatMap((part) => (part.type === "toolCall" ? part.name : []));
  }

  #centsSinceLastReply(): CostCents {
    const { costCents } = this.#spend;
    if (costCents === null) return null;
    // A difference of two sums ends in rounding noise.
    const cents = Math.round((costCents - this.#centsAtLastReply) * 1e6) / 1e6;
    this.#centsAtLastReply = costCents;
    return cents;
  }
}

function belongsToLastTurn({ event, before, after }: Move): boolean {
  if (event.type === "AgentRunCompleted") return false;
  if (event.type === "model.replied" || event.type === "run.restarted" || after.awaitsReply) return true;
  const { openCalls, modelCalls } = before.state.run.context;
  return openCalls.length > 0 || (event.type === "files.checkpointed" && modelCalls > 0);
}

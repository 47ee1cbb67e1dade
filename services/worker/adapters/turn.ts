import { plainName } from "../../../machines/adapters/calls.ts";
import {
  callsIn,
  isOfAnotherReply,
  type Report,
  type ToldReply,
  withPiece,
} from "../../../machines/adapters/reports.ts";
import { withUniqueCallIds } from "../../../machines/context/call-ids.ts";
import { estimateUsage } from "../../../machines/context/estimate.ts";
import { emptyConversation } from "../../../machines/context/state.ts";
import { setupIn } from "../../../machines/run/context.ts";
import { noSpend } from "../../../machines/run/spend.ts";
import type { ReplyPart } from "../../../schemas/conversation.ts";
import type { Usage } from "../../../schemas/usage.ts";
import { priceOf } from "../harness/call-model.ts";
import type { Hold } from "../hold.ts";
import { callsOfLastReply } from "./answers.ts";
import type { ProxiedReply } from "./model-calls.ts";
import type { Session } from "./session.ts";

/** One reply of an outside agent, until it is recorded: as the proxy saw it, or else as the agent tells it. */
export class Turn {
  readonly isFinale: boolean;
  readonly #hold: Hold;
  readonly #session: Session;
  #told: ToldReply = { parts: [] };
  #proxied: ProxiedReply | undefined;

  constructor(hold: Hold, session: Session, isFinale: boolean) {
    this.#hold = hold;
    this.#session = session;
    this.isFinale = isFinale;
  }

  get isPaid(): boolean {
    return this.#proxied !== undefined;
  }

  get hasReply(): boolean {
    return this.isPaid || this.#told.parts.length > 0;
  }

  get hasCalls(): boolean {
    return callsIn(this.#told).length > 0;
  }

  takeProxied(reply: ProxiedReply): void {
    this.#session.proxied = "turns";
    this.#proxied = reply;
    this.#told = { parts: [] };
  }

  /** Takes reports up to the one that shows the reply to be over, which stays in the mailbox and is returned. */
  takeReports(): Report | undefined {
    const { mailbox, proxied } = this.#session;
    for (let report; (report = mailbox.reports[0]); mailbox.reports.shift()) {
      if (report.type === "ended" || (proxied !== "turns" && this.#closes(report))) return report;
    }
    return undefined;
  }

  async record({
    goesOn = false,
    answer,
    isCut = false,
  }: {
    goesOn?: boolean;
    answer?: string;
    isCut?: boolean;
  }): Promise<void> {
    const [hold, session] = [this.#hold, this.#session];
    const { parts, usage } = this.#proxied ?? this.#asTold(answer);
    const hasCalls = callsIn({ parts }).length > 0;
    const data = {
      ...(await priceOf(hold, usage)),
      parts: withUniqueCallIds(emptyConversation, parts).map((part) => this.#forJournal(part)),
      truncated: this.#proxied?.truncated ?? isCut,
      finale: this.isFinale || undefined,
      goesOn: (!hasCalls && (goesOn || hold.context.untold.length > session.told)) || undefined,
      heard: session.told || undefined,
    };
    this.#proxied = undefined;
    this.#told = { parts: [] };
    session.beginTurn();
    hold.record({ type: "model.replied", data });
  }

  #closes(report: Exclude<Report, { type: "ended" }>): boolean {
    const isOld = (id: string): boolean => callsOfLastReply(this.#hold).some((call) => call.id === id);
    if (report.type === "finished") return callsIn(this.#told).some(({ id }) => id === report.callId);
    if (report.type === "said") {
      if (report.part.type === "toolCall" && isOld(report.part.id) && report.replyId === this.#session.lastReplyId)
        return false;
      if (isOfAnotherReply(this.#told, report)) return true;
      this.#told = withPiece(this.#told, report);
      if (report.part.type !== "toolCall")
        this.#hold.live.add({ ...report.part, modelCall: this.#hold.context.modelCalls });
      return false;
    }
    // An agent need not announce a call before it asks, or before it turns to the MCP server.
    const { call } = report;
    const { questions, toolRequests } = this.#session.mailbox;
    const isWaiting = [...questions, ...toolRequests].some((each) => each.call.id === call.id);
    const told = callsIn(this.#told);
    if (!isWaiting || (told.length === 0 && (isOld(call.id) || this.#session.awaitsResultOf(call.name)))) return false;
    const isOverMcp = [...toolRequests].some((each) => each.call.id === call.id);
    const announced = isOverMcp ? (told.find(({ name }) => this.#plain(name) === call.name) ?? told.at(-1)) : undefined;
    const part = { ...call, id: announced?.id ?? call.id };
    this.#told = withPiece(this.#told, { type: "said", part, replyId: this.#told.replyId });
    return true;
  }

  #asTold(answer: string | undefined): { parts: readonly ReplyPart[]; usage: Usage } {
    const session = this.#session;
    const { replyId, usage } = this.#told;
    const parts = this.hasReply || !answer ? this.#told.parts : [{ type: "text", text: answer } as const];
    const isCounted = session.proxied !== "nothing" || (replyId !== undefined && replyId === session.lastReplyId);
    session.lastReplyId = replyId;
    this.#hold.live.endStep();
    if (isCounted || parts.length === 0) return { parts, usage: noSpend(true).usage };
    return { parts, usage: usage ?? estimateUsage(this.#hold.log.state.conversation, parts) };
  }

  /** The agent sends its own history to the model, so nothing that only a provider needs is kept. */
  #forJournal(whole: ReplyPart): ReplyPart {
    const { providerData: _, ...part } = whole;
    return part.type === "toolCall"
      ? { ...part, name: this.#plain(part.name) }
      : { ...part, text: part.text.toWellFormed() };
  }

  #plain(name: string): string {
    return plainName(name, setupIn(this.#hold.context).tools);
  }
}

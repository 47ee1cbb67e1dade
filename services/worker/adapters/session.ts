import { randomUUID } from "node:crypto";
import { abandonOnAbort } from "../../../infra/async/abort.ts";
import { newId } from "../../../infra/new-id.ts";
import { plainName } from "../../../machines/adapters/calls.ts";
import type { Memory } from "../../../machines/adapters/prompt.ts";
import type { Report } from "../../../machines/adapters/reports.ts";
import { setupIn } from "../../../machines/run/context.ts";
import type { Hold } from "../hold.ts";
import { RunError } from "../run-error.ts";
import { answerWhatIsSettled, callsOfLastReply } from "./answers.ts";
import type { Assignment, Dialogue, Driver } from "./driver.ts";
import { type Gateway, openGateway } from "./gateway.ts";
import { Mailbox } from "./mailbox.ts";
import { mcpHandler } from "./mcp.ts";
import { passOnTokenCount } from "./model-calls.ts";
import { type Program, startProgram } from "./program.ts";

/** For a program to end its prompt, and again for it to exit. */
const GRACE_MS = 2000;
/** Inside the second that a stop may take. */
const STOP_GRACE_MS = 150;

const DRIVERS = { "claude-code": () => import("./claude-code.ts"), acp: () => import("./acp.ts") };

/** One start of an outside agent's program. What it keeps is about that process, and ends with it. */
export class Session {
  readonly mailbox = new Mailbox();
  /** The agent's own ids for calls, where they differ from the model's. */
  readonly callIds = new Map<string, string>();
  /** The calls of Stint's tools whose results the agent has been given. */
  readonly handedOver = new Set<string>();
  memory: Memory;
  /** How many of the run's untold messages its prompts have held. */
  told = 0;
  isPrompted = false;
  /** Once its calls go through the proxy, their usage is not taken from its own word, nor its turns once they do. */
  proxied: "nothing" | "calls" | "turns" = "nothing";
  /** Its own name for the last reply that it told of. */
  lastReplyId: string | undefined;
  /** True from a refused call until the next reply. */
  wasRefused = false;
  readonly #hold: Hold;
  #gateway: Gateway | undefined;
  #program: Program | undefined;
  #dialogue: Dialogue | undefined;
  #hasExited = false;

  constructor(hold: Hold, resumes: boolean) {
    this.#hold = hold;
    this.memory = resumes ? "resumed" : "none";
  }

  /** Rejects when the program does not come up, or when `signal` aborts. */
  async start(signal: AbortSignal): Promise<void> {
    const { mailbox } = this;
    const hold = this.#hold;
    const { request, context, log } = hold;
    const setup = setupIn(context);
    const { driver }: { driver: Driver } = await DRIVERS[request.adapter as keyof typeof DRIVERS]();
    const gateway = (this.#gateway = await openGateway({
      model: request.settings.model,
      onModelRequest: (held, path) =>
        path.endsWith("count_tokens") ? passOnTokenCount(hold, held) : mailbox.hold(held),
      mcp: mcpHandler(setup.tools, (name, input) =>
        mailbox.requestTool({ type: "toolCall", id: newId("call"), name, input }),
      ),
    }));
    const resumes = this.memory === "resumed";
    const sessionId = (resumes && context.sessionId) || randomUUID();
    const assignment: Assignment = {
      request,
      setup,
      system: log.state.conversation.frame.system,
      sessionId,
      resumes,
      gateway,
    };
    const { stdin, stdout, gone, pid, logPath } = (this.#program = await startProgram(hold, driver, assignment));
    void gone.then((failure) => {
      this.#hasExited = true;
      mailbox.report({ type: "ended", failure });
    });

    const heard = (): void => hold.watchdog.heard();
    const connecting = driver.connect(assignment, {
      stdin,
      stdout,
      heard,
      report(report: Report) {
        heard();
        mailbox.report(report);
      },
      ask: (call) => mailbox.ask({ ...call, name: plainName(call.name, setup.tools) }),
    });
    const connected = connecting.catch(async (error: unknown) => {
      throw error instanceof RunError ? error : new RunError(await gone, { cause: error });
    });
    this.#dialogue = await abandonOnAbort(connected, signal, 0);
    hold.record({ type: "adapter.started", data: { pid, logPath, sessionId: this.#dialogue.sessionId } });
  }

  get token(): string {
    return this.#gateway?.token ?? "";
  }

  /** True when it can be given another prompt, now or after the one that it is at. */
  get isAlive(): boolean {
    return !this.#hasExited;
  }

  prompt(text: string): void {
    this.isPrompted = true;
    this.#dialogue?.prompt(text);
  }

  /** Forgets what concerned the reply before. */
  beginTurn(): void {
    this.memory = "whole";
    this.told = 0;
    this.wasRefused = false;
    this.callIds.clear();
    this.handedOver.clear();
  }

  /** True when the last reply called this one of Stint's tools, and the agent has yet to come for the result. */
  awaitsResultOf(tool: string): boolean {
    const isStints = setupIn(this.#hold.context).tools.some(({ name }) => name === tool);
    return isStints && callsOfLastReply(this.#hold).some(({ id, name }) => name === tool && !this.handedOver.has(id));
  }

  /** Ends the prompt that is under way, between two turns where it can. Says whether the agent obeyed. */
  async halt(): Promise<boolean> {
    const { mailbox } = this;
    if (!this.isPrompted) return true;
    const hasEnded = (): boolean => mailbox.reports.some(({ type }) => type === "ended");
    if (this.proxied === "turns" && !this.#isUrgent && this.#hold.context.openCalls.length === 0) {
      // By its next request it has put the last results in its own history.
      await this.#within(
        GRACE_MS,
        () => hasEnded() || mailbox.modelRequests.length > 0,
        () => answerWhatIsSettled(this.#hold, this),
      );
    }
    if (!hasEnded()) this.#dialogue?.cancel();
    const hasObeyed = await this.#within(GRACE_MS, hasEnded, () => mailbox.turnAway());
    for (const request of mailbox.modelRequests) request.drop();
    mailbox.reports.length = 0;
    this.isPrompted = false;
    return hasObeyed;
  }

  /** Lets the program save its conversation and exit, and ends it if it does not. */
  async close(): Promise<void> {
    if (await this.halt()) {
      this.#program?.stdin.end();
      await this.#within(GRACE_MS, () => this.#hasExited);
    }
    await this.kill();
  }

  /** Resolves once the program and all that it started are gone. */
  async kill(): Promise<void> {
    this.#hold.outside = undefined;
    this.mailbox.turnAway();
    this.#gateway?.close();
    await this.#program?.end();
  }

  get #isUrgent(): boolean {
    return this.#hold.context.inbox.stop !== undefined;
  }

  async #within(ms: number, isDone: () => boolean, meanwhile?: () => Promise<void> | void): Promise<boolean> {
    const startedAt = performance.now();
    for (; !isDone(); await this.mailbox.news()) {
      if (performance.now() - startedAt > (this.#isUrgent ? STOP_GRACE_MS : ms)) return false;
      await meanwhile?.();
    }
    return true;
  }
}

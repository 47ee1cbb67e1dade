import { OwnedLog } from "../../infra/journal/owned-log.ts";
import type { OpenModel } from "../../infra/model-source.ts";
import type { Command, ProcessScope } from "../../infra/processes/scope.ts";
import { RequestDigests } from "../../machines/replay/digest.ts";
import { requestIn, type RunContext, setupIn } from "../../machines/run/context.ts";
import { firstRunIdOf } from "../../machines/run/continuation.ts";
import { livenessNews, type RunState, runStateEntity } from "../../machines/run/state.ts";
import type { HostedRepository } from "../../schemas/code-host.ts";
import type { Origin } from "../../schemas/commit.ts";
import type { NewRunEvent } from "../../schemas/events/run.ts";
import type { RunRequest } from "../../schemas/run.ts";
import type { Session } from "./adapters/session.ts";
import type { Claim } from "./claim.ts";
import type { CodeHostAccess } from "./code-host/access.ts";
import { Confinement, type Folders } from "./confinement.ts";
import { LiveFeed } from "./live-feed.ts";
import { McpServers } from "./mcp/servers.ts";
import { checkPresent } from "./run-error.ts";
import { Watchdog } from "./watchdog.ts";
import type { Workbench } from "./workbench.ts";

/** One worker's hold on one run, from its claim until it lets go. It has the means to act, and no progress of its own. */
export class Hold {
  readonly bench: Workbench;
  readonly request: RunRequest;
  readonly epoch: number;
  readonly origin: Origin;
  readonly log: OwnedLog<"run", RunState>;
  readonly processes: ProcessScope;
  readonly watchdog: Watchdog;
  readonly live: LiveFeed;
  readonly mcp: McpServers = new McpServers(this);
  readonly digests: RequestDigests = new RequestDigests();
  /** The outside agent's program, while it runs. */
  outside: Session | undefined;
  /** Set once a run with a repository on a code host needs it. */
  codeHost: Promise<CodeHostAccess> | undefined;
  #interruption = new AbortController();
  #model: Promise<OpenModel> | undefined;
  #modelWindowTokens = 0;
  #confinement: Confinement | undefined;

  constructor(bench: Workbench, { claimed, epoch, origin }: Claim) {
    const { platform, processes, clock } = bench;
    this.bench = bench;
    this.request = requestIn(claimed.state.run.context);
    this.epoch = epoch;
    this.origin = origin;
    const { runId } = this.request;
    this.log = new OwnedLog(platform.journal, {
      entity: runStateEntity,
      id: runId,
      origin,
      claimed,
      isFenced: ({ run }) => run.context.owner?.epoch !== epoch,
      onChange: () => {
        if (this.log.failure || this.context.inbox.stop) this.interrupt();
      },
    });
    this.processes = processes.scope({ rootRunId: firstRunIdOf(this.request), runId, epoch }, (command) =>
      this.#confine(command),
    );
    this.watchdog = new Watchdog(clock, this);
    this.live = new LiveFeed(platform.store.connection, runId);
  }

  get context(): RunContext {
    return this.log.state.run.context;
  }

  /** Aborts when the step that is under way has to end. The run's state then says why. */
  get signal(): AbortSignal {
    return this.#interruption.signal;
  }

  interrupt(): void {
    const interrupted = this.#interruption;
    this.#interruption = new AbortController();
    interrupted.abort();
  }

  record(...events: NewRunEvent[]): void {
    this.log.record(events);
    const news = livenessNews(this.log.state);
    if (news.length > 0) this.log.record(news);
  }

  model(): Promise<OpenModel> {
    // A provider's refusal may show a smaller window, which the limit on a reply must then fit too.
    const windowTokens = this.context.setup
      ? this.log.state.conversation.window.tokens
      : this.request.setup?.windowTokens;
    if (!this.#model || (windowTokens ?? Infinity) < this.#modelWindowTokens) {
      this.#model = this.bench.platform.models.open(this.request, windowTokens);
    }
    this.#modelWindowTokens = windowTokens ?? 0;
    return this.#model;
  }

  /** No process starts before this has resolved. The folders are given while the run has yet to record them. */
  async confinement(folders?: Folders): Promise<Confinement> {
    if (this.codeHost) await (await this.codeHost).renew();
    if (this.#confinement) return this.#confinement;
    const setup = folders ?? setupIn(this.context);
    checkPresent(setup.root);
    const codeHost = setup.hosted && (await (this.codeHost ??= this.#openCodeHost(setup.hosted)));
    return (this.#confinement = await Confinement.open(this.bench.platform, this.request, setup, { codeHost }));
  }

  async closeCodeHost(): Promise<void> {
    await (await this.codeHost?.catch(() => undefined))?.close();
  }

  async #openCodeHost(repositories: HostedRepository[]): Promise<CodeHostAccess> {
    const access = await (await import("./code-host/access.ts")).CodeHostAccess.open(this, repositories);
    await access.renew();
    return access;
  }

  #confine(command: Command): Command {
    if (!this.#confinement) throw new Error("A process cannot start before its run's confinement is ready.");
    return this.#confinement.wrap(command);
  }
}

import { rgPath } from "@vscode/ripgrep";
import { settingsEnv } from "../../infra/git/settings.ts";
import type { Platform } from "../../infra/platform.ts";
import type { Environment } from "../../infra/processes/environment.ts";
import type { Command } from "../../infra/processes/scope.ts";
import { deferLoaderVariables } from "../../infra/sandbox/loader.ts";
import type { SandboxPolicy } from "../../infra/sandbox/policy.ts";
import { preparePolicy } from "../../infra/sandbox/prepare.ts";
import type { Sandbox } from "../../infra/sandbox/probe.ts";
import { findViolation } from "../../infra/sandbox/violation.ts";
import { wrap } from "../../infra/sandbox/wrap.ts";
import { MODES } from "../../machines/modes.ts";
import type { RunRequest, RunSetup } from "../../schemas/run.ts";
import { privateFoldersOf } from "../common/folders.ts";
import type { CodeHostAccess } from "./code-host/access.ts";
import { gitEnvironment, hooksFolder, wakeEnvironment } from "./run-environment.ts";

export type Folders = Pick<RunSetup, "root" | "workdir" | "scratchDir" | "hosted">;

/** What a run's processes can reach, and what they are given. */
export class Confinement {
  readonly sandbox: Sandbox;
  readonly folders: Folders;
  readonly #env: Environment;
  readonly #codeHost: CodeHostAccess | undefined;
  readonly #platform: Platform;
  readonly #request: RunRequest;
  readonly #readOnly: boolean;
  #secrets: readonly string[];
  #revealed: readonly string[] = [];
  #policy: SandboxPolicy | undefined;

  private constructor(
    platform: Platform,
    request: RunRequest,
    parts: Pick<Confinement, "sandbox" | "folders" | "env" | "secrets"> & { codeHost?: CodeHostAccess },
    readOnly: boolean,
  ) {
    this.#platform = platform;
    this.#request = request;
    this.#readOnly = readOnly;
    this.sandbox = parts.sandbox;
    this.folders = parts.folders;
    this.#env = parts.env;
    this.#codeHost = parts.codeHost;
    this.#secrets = parts.secrets;
  }

  static async open(
    platform: Platform,
    request: RunRequest,
    folders: Folders,
    { readOnly = MODES[request.mode].readOnly, codeHost }: { readOnly?: boolean; codeHost?: CodeHostAccess } = {},
  ): Promise<Confinement> {
    const { store, credentials } = platform;
    const { settings, workspace, credentialRef } = request;
    const ownKeyNames = Object.values(settings.model_access ?? {}).flatMap(({ secret }) => secret ?? []);
    const [keys, ownKeys, named, sandbox] = await Promise.all([
      store.outages.waitOut(() => credentials.secretValues(credentialRef)),
      store.outages.waitOut(() => credentials.secrets.get(workspace, ownKeyNames)),
      store.outages.waitOut(() => credentials.secrets.get(workspace, settings.secrets ?? [])),
      platform.sandboxFor(settings),
    ]);
    const given = Object.fromEntries(Object.entries(settings.env ?? {}).map(([name, value]) => [name, String(value)]));
    if (codeHost) Object.assign(given, settingsEnv(codeHost.gitSettings, given));
    const env = {
      ...given,
      ...named,
      ...(await gitEnvironment(platform, request, folders.root, given)),
      ...wakeEnvironment(request),
    };
    return new Confinement(
      platform,
      request,
      { sandbox, folders, env, codeHost, secrets: [...keys, ...Object.values(ownKeys), ...Object.values(named)] },
      readOnly,
    );
  }

  /** Added to the clean environment. */
  get env(): Environment {
    return this.#codeHost ? { ...this.#codeHost.env, ...this.#env } : this.#env;
  }

  /** What no output may show. It is the same array until a token has been renewed. */
  get secrets(): readonly string[] {
    const latest = [...this.#platform.credentials.host.latestTokens, ...(this.#codeHost?.secrets ?? [])];
    const added = latest.filter((token) => !this.#secrets.includes(token));
    if (added.length > 0) this.#secrets = [...this.#secrets, ...added];
    return this.#secrets;
  }

  get privateFolders(): { home: string; temp: string } {
    return privateFoldersOf(this.#platform.home, this.#request.spaceId);
  }

  /** Lets processes read a program that lies in a hidden folder. */
  reveal(paths: readonly string[]): void {
    this.#revealed = paths;
    this.#policy = undefined;
  }

  wrap(given: Command): Command {
    if (this.sandbox.kind === "none" && this.#request.settings.network === "on") return given;
    const command = deferLoaderVariables(given);
    const policy = (this.#policy ??= this.#preparePolicy());
    return {
      ...command,
      ...wrap(this.sandbox, { ...command, args: [...command.args] }, policy),
      env: { ...command.env, ...policy.env },
    };
  }

  /** The line of a failed command's output that shows it running into the sandbox. */
  violationIn(output: string): string | undefined {
    const violation = this.#policy && findViolation(output, this.#policy);
    return violation && `The sandbox stopped this (${violation.kind}): ${violation.evidence}`;
  }

  #preparePolicy(): SandboxPolicy {
    const { home, env: hostEnv } = this.#platform;
    const { place, settings } = this.#request;
    const checkouts =
      place.kind === "copy"
        ? place.repositories.map(({ source }) => source).filter((source) => source.startsWith("/"))
        : [];
    return preparePolicy(
      {
        ...this.privateFolders,
        root: this.folders.root,
        scratch: this.folders.scratchDir,
        readOnly: this.#readOnly,
        hidden: [home.root, ...checkouts],
        readable: [rgPath, hooksFolder(this.#platform), ...settings.sandbox_readable, ...this.#revealed],
        network: settings.network === "on",
      },
      hostEnv,
    );
  }
}

import type { Readable, Writable } from "node:stream";
import type { Environment } from "../../../infra/processes/environment.ts";
import type { AnnouncedCall } from "../../../machines/adapters/calls.ts";
import type { Report } from "../../../machines/adapters/reports.ts";
import type { RunRequest, RunSetup } from "../../../schemas/run.ts";
import type { Gateway } from "./gateway.ts";

/** What a program is started for. */
export interface Assignment {
  request: RunRequest;
  setup: RunSetup;
  system: string;
  /** The conversation to take up again, or a name for a new one where the program lets Stint choose. */
  sessionId: string;
  resumes: boolean;
  /** Where the run's model and Stint's tools are. */
  gateway: Gateway;
}

export interface Wires {
  stdin: Writable;
  stdout: Readable;
  report(report: Report): void;
  /** Resolves with the objection to a call, or with nothing when it may run. Never rejects. */
  ask(call: AnnouncedCall): Promise<string | undefined>;
  /** A sign of life that says nothing more. */
  heard(): void;
}

export interface Dialogue {
  sessionId: string;
  /** Each prompt is answered by one `ended` report, unless the program dies. */
  prompt(text: string): void;
  cancel(): void;
}

/** All that differs between the protocols. */
export interface Driver {
  /** What is added to the agent's command and to its environment. */
  launch(assignment: Assignment): { args: string[]; env: Environment };
  /** Rejects when the program will not work, or says that it cannot take up the conversation. */
  connect(assignment: Assignment, wires: Wires): Promise<Dialogue>;
}

import { agentEvents } from "./agent.ts";
import { budgetEvents } from "./budget.ts";
import type { Catalogue, Dated, EventOf } from "./catalogue.ts";
import { deliveryEvents } from "./delivery.ts";
import { followUpEvents } from "./follow-up.ts";
import { goalEvents } from "./goal.ts";
import { memoryEvents } from "./memory.ts";
import { orchestrationEvents } from "./orchestration.ts";
import { pipelineEvents } from "./pipeline.ts";
import { runEvents } from "./run.ts";
import { spaceEvents } from "./space.ts";
import { standingEvents } from "./standing.ts";
import { ticketEvents } from "./ticket.ts";
import { triggerEvents } from "./trigger.ts";
import { workspaceEvents } from "./workspace.ts";

/** Every kind of entity that has a journal. */
export const catalogues = {
  run: runEvents,
  space: spaceEvents,
  agent: agentEvents,
  standing: standingEvents,
  workspace: workspaceEvents,
  budget: budgetEvents,
  goal: goalEvents,
  delivery: deliveryEvents,
  memory: memoryEvents,
  pipeline: pipelineEvents,
  trigger: triggerEvents,
  ticket: ticketEvents,
  orchestration: orchestrationEvents,
  followUp: followUpEvents,
} satisfies Record<string, Catalogue>;

export type Catalogues = typeof catalogues;
export type EntityKind = keyof Catalogues;

export interface EntityRef<Kind extends EntityKind = EntityKind> {
  kind: Kind;
  id: string;
}

export type NewEvent<Kind extends EntityKind> = { [Each in EntityKind]: EventOf<Catalogues[Each]> }[Kind];
export type StoredEvent<Kind extends EntityKind> = Dated<NewEvent<Kind>> & { id: string };

/** One way to fold the journal of one kind of entity. */
export interface Entity<Kind extends EntityKind, State> {
  kind: Kind;
  initial: State;
  evolve: (state: State, event: Dated<NewEvent<Kind>>) => State;
  /**
   * Lets a long journal be loaded from a snapshot of its state, which must be plain JSON.
   * Change the name whenever the state's shape or meaning changes.
   */
  snapshotName?: string;
}

import { Command } from "commander";
import { version } from "../../../infra/version.ts";
import { addAgentCommands } from "./commands/agent.ts";
import { addApprovalCommands } from "./commands/approval.ts";
import { addAuthCommands } from "./commands/auth.ts";
import { addBackupCommands } from "./commands/backup.ts";
import { addBudgetCommands } from "./commands/budget.ts";
import { addConfigCommands } from "./commands/config.ts";
import { addControlCommands } from "./commands/control.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addEventsCommand } from "./commands/events.ts";
import { addFollowUpCommands } from "./commands/follow-up.ts";
import { addGoalCommands } from "./commands/goal.ts";
import { addGuardrailCommands } from "./commands/guardrails.ts";
import { addInitCommand } from "./commands/init.ts";
import { addInspectCommands } from "./commands/inspect.ts";
import { addMemoryCommands } from "./commands/memory.ts";
import { addNoticeCommands } from "./commands/notice.ts";
import { addOrchestrationCommands } from "./commands/orchestration.ts";
import { addPipelineCommands } from "./commands/pipeline.ts";
import { addPurgeCommand } from "./commands/purge.ts";
import { addRebuildCommand } from "./commands/rebuild.ts";
import { addReplayCommands } from "./commands/replay.ts";
import { addRunCommands } from "./commands/run.ts";
import { addServerCommands } from "./commands/server.ts";
import { addSpaceCommands } from "./commands/space.ts";
import { addTicketCommands } from "./commands/ticket.ts";
import { addTokenCommands } from "./commands/token.ts";
import { addUiCommand } from "./commands/ui.ts";
import { addWorktreeCommands } from "./commands/worktree.ts";

/** Commands load the schemas and the server only when they need them, which keeps the others quick. */
const COMMANDS = [
  addRunCommands,
  addInspectCommands,
  addEventsCommand,
  addControlCommands,
  addApprovalCommands,
  addGuardrailCommands,
  addAuthCommands,
  addConfigCommands,
  addSpaceCommands,
  addMemoryCommands,
  addWorktreeCommands,
  addBudgetCommands,
  addAgentCommands,
  addGoalCommands,
  addNoticeCommands,
  addPipelineCommands,
  addTicketCommands,
  addOrchestrationCommands,
  addFollowUpCommands,
  addReplayCommands,
  addTokenCommands,
  addUiCommand,
  addInitCommand,
  addServerCommands,
  addDoctorCommand,
  addRebuildCommand,
  addBackupCommands,
  addPurgeCommand,
];

export const program = new Command("stint")
  .description("Runs AI agents that work for hours.")
  .version(version)
  .showHelpAfterError("Add --help to see how to call it.")
  .exitOverride();
for (const add of COMMANDS) add(program);

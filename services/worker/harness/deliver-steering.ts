import { checkOnHarness } from "../../../machines/adapters/support.ts";
import { maxTaskChars } from "../../../machines/context/limits.ts";
import { setupIn } from "../../../machines/run/context.ts";
import { messageOf } from "../../../schemas/errors.ts";
import type { Steering } from "../../../schemas/events/run.ts";
import type { Hold } from "../hold.ts";
import { fitMessage } from "../prompt/fit-message.ts";
import { takeSkill } from "../prompt/skills.ts";

/** A message to a busy agent is read like a task: it may name a skill, or be too long for the window. */
export async function deliverSteering(hold: Hold, queued: readonly Steering[]): Promise<void> {
  const messages = await Promise.all(queued.map(async (each) => ({ ...each, text: await prepared(hold, each.text) })));
  hold.record({ type: "steering.delivered", data: { messages } });
}

async function prepared({ context, request: { settings }, log }: Hold, written: string): Promise<string> {
  const { skills, root, scratchDir } = setupIn(context);
  try {
    const { text, invokedSkill } = await takeSkill(written, skills, root);
    if (invokedSkill) checkOnHarness(settings, "/skill:");
    const whole = invokedSkill
      ? `${text}\n\n[Stint] This message asks for the skill ${invokedSkill.name}:\n${invokedSkill.body}`
      : text;
    return await fitMessage(whole, maxTaskChars(settings, log.state.conversation.window.tokens), scratchDir);
  } catch (error) {
    // A mistake in one message must not end the work that is under way.
    return `${written}\n\n[Stint] ${messageOf(error)}`;
  }
}

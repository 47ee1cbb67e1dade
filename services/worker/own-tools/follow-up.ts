import { z } from "zod";
import { deriveId } from "../../../machines/derive-id.ts";
import { cancelFollowUp, setFollowUp } from "../../../machines/follow-up/decide.ts";
import { followUpEntity } from "../../../machines/follow-up/machine.ts";
import { FollowUpPrompt } from "../../../schemas/settings/follow-ups.ts";
import { copyOf, sponsorIn, withKey } from "../../common/sponsors.ts";
import { defineOwnTool } from "./own-tool.ts";

const MAX_DAYS = 366;
const MAX_IN_A_ROW = 100;

const Input = z.strictObject({
  prompt: FollowUpPrompt.optional().describe("Your task then."),
  in_minutes: z.number().positive().optional(),
  at: z.string().optional().describe("Instead of in_minutes: an ISO 8601 time with its offset."),
});

export const followUp = defineOwnTool({
  name: "follow_up",
  group: "planning",
  description:
    "Have yourself woken in this space later, once. It replaces the time that you set before. Without arguments, cancel that.",
  input: Input,
  readOnly: false,
  // A goal has its next segment, and a run beside those would be outside its budget.
  isOffered: ({ depth, wake }) => depth === 0 && !wake.goalId,
  async run(input, { hold: { bench, request, origin } }) {
    const { platform } = bench;
    const { workspace, spaceId, agent, wake } = request;
    const followUpId = deriveId("followup", spaceId, agent.id);
    if (Object.keys(input).length === 0) {
      await platform.entities.update(followUpEntity, followUpId, origin, cancelFollowUp);
      return "You have no follow-up in this space now.";
    }
    const { prompt } = input;
    if (!prompt) throw new Error("Not set. Give the prompt that you are to be woken with.");
    const plan = { followUpId, workspace, spaceId, agent: agent.name, prompt, dueAt: dueAtOf(input, Date.now()) };

    await withKey(platform, copyOf(platform, request.credentialRef), (credentialRef) =>
      platform.entities.update(followUpEntity, followUpId, origin, (now) => {
        const inARow = (wake.followUpId === followUpId ? (now.context.plan?.inARow ?? 0) : 0) + 1;
        if (inARow > MAX_IN_A_ROW) throw new Error(`Not set: you have woken yourself ${MAX_IN_A_ROW} times in a row.`);
        return setFollowUp(now, { ...plan, inARow, sponsor: { ...sponsorIn(request), credentialRef } });
      }),
    );
    return `You will be woken at ${plan.dueAt}.`;
  },
});

function dueAtOf({ in_minutes: minutes, at }: z.infer<typeof Input>, nowMs: number): string {
  if ((minutes === undefined) === (at === undefined)) throw new Error("Not set. Give either in_minutes or at.");
  const named = z.iso.datetime({ offset: true }).safeParse(at).data;
  const waitMs = minutes === undefined ? Date.parse(named ?? "") - nowMs : minutes * 60_000;
  if (waitMs > 0 && waitMs <= MAX_DAYS * 86_400_000) return new Date(nowMs + waitMs).toISOString();
  throw new Error(`Not set. Choose a time in the next ${MAX_DAYS} days. It is now ${new Date(nowMs).toISOString()}.`);
}

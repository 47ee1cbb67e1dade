import { z } from "zod";
import { Id, Name, Timestamp } from "./names.ts";

/** Each may do all that those before it may. */
export const Role = z.enum(["viewer", "member", "owner"]);
export type Role = z.infer<typeof Role>;

export const UserName = z
  .string()
  .max(200)
  .regex(/^[^\p{Cc}\s][^\p{Cc}]*$/u, "Give the user's name");

/** Who holds a token. */
export const Holder = z.object({
  tokenId: Id,
  user: UserName.optional().describe("Absent for the host's own token."),
  workspace: Name.optional().describe("Absent for a token that has the whole host."),
  role: Role,
});
export type Holder = z.infer<typeof Holder>;

export const TokenFacts = Holder.extend({
  createdAt: Timestamp,
  expiresAt: Timestamp.optional(),
  signedInWith: Id.optional().describe("For a sign-in to the console, the token that it was made with and ends with."),
});
export type TokenFacts = z.infer<typeof TokenFacts>;

export const HOST: Holder = { tokenId: "host", role: "owner" };

export function hasRole({ role }: Holder, needed: Role): boolean {
  return Role.options.indexOf(role) >= Role.options.indexOf(needed);
}

import { SecretName, SecretValue } from "../../schemas/credentials.ts";
import { StintError } from "../../schemas/errors.ts";
import { Name } from "../../schemas/names.ts";
import { checked } from "./checked.ts";
import type { Vault } from "./vault.ts";

const folderOf = (workspace: string): string => `secret.${checked(Name, workspace, "The workspace's name")}`;

const nameOf = (workspace: string, name: string): string =>
  `${folderOf(workspace)}.${checked(SecretName, name, "The secret's name")}`;

/** Named secrets. Each belongs to one workspace. */
export class WorkspaceSecrets {
  readonly #vault: Vault;

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  async put(workspace: string, name: string, value: string): Promise<void> {
    await this.#vault.put(nameOf(workspace, name), checked(SecretValue, value, "The secret's value"));
  }

  /** Of several callers that find none, all get the first one's. */
  async getOrMake(workspace: string, name: string, make: () => string): Promise<string> {
    return SecretValue.parse(await this.#vault.getOrPut(nameOf(workspace, name), make));
  }

  async delete(workspace: string, name: string): Promise<boolean> {
    return this.#vault.delete(nameOf(workspace, name));
  }

  /** The names only. */
  async list(workspace: string): Promise<string[]> {
    return this.#vault.list(folderOf(workspace));
  }

  /** The values by name, ready to add to an environment. Throws when one is missing. */
  async get(workspace: string, names: readonly string[]): Promise<Record<string, string>> {
    const entries = names.map(async (name) => {
      const entry = await this.#vault.get(nameOf(workspace, name));
      if (entry) return [name, SecretValue.parse(entry.value)] as const;
      const message = `The workspace ${workspace} has no secret ${name}. Store it with \`stint auth\`.`;
      throw new StintError("notFound", "secret_not_found", message);
    });
    return Object.fromEntries(await Promise.all(entries));
  }
}

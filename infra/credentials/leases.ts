import type { Vault } from "./vault.ts";

const HOUR_MS = 3_600_000;

/** A token that a code host has issued and that is not revoked yet. */
export interface Lease {
  id: string;
  apiUrl: string;
  installation: number;
  token: string;
  /** By the holder's clock. */
  issuedAtMs: number;
  expiresAtMs: number;
}

/** A deleted name leaves a marker. Filing by the hour of expiry keeps a listing from reading those of all time. */
const folderFor = (atMs: number): string => `lease.${Math.floor(atMs / HOUR_MS)}`;
const nameOf = ({ id, expiresAtMs }: Lease): string => `${folderFor(expiresAtMs)}.${id}`;

/** Only a token can revoke itself, so each is kept, encrypted, for whoever outlives its holder. */
export class Leases {
  readonly #vault: Vault;

  constructor(vault: Vault) {
    this.#vault = vault;
  }

  put(lease: Lease): Promise<void> {
    return this.#vault.put(nameOf(lease), lease);
  }

  async delete(lease: Lease): Promise<void> {
    await this.#vault.delete(nameOf(lease));
  }

  /** All that may still be good. A token lasts an hour, by a clock that may be ahead. */
  async list(): Promise<Lease[]> {
    const leases: Lease[] = [];
    for (const folder of [0, 1, 2].map((hours) => folderFor(Date.now() + hours * HOUR_MS))) {
      const entries = await Promise.all(
        (await this.#vault.list(folder)).map((id) => this.#vault.get(`${folder}.${id}`)),
      );
      leases.push(...entries.flatMap((entry) => (entry ? [entry.value as Lease] : [])));
    }
    return leases;
  }
}

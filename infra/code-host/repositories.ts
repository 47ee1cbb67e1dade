import type { HostedRepository } from "../../schemas/code-host.ts";

const OVER_HTTP = /^https?:\/\/(?:[^/@]*@)?([^/]+)\/(.*)$/i;
const OVER_SSH = /^(?:ssh:\/\/(?:[^/@]*@)?([^/:]+)(?::\d+)?\/|(?:[^/@:]*@)?([^/:]+):(?!\/\/)\/?)(.*)$/i;
const OWNER_AND_NAME = /^(\w[\w-]*)\/(?!\.\.?(?:\.git)?\/*$)([\w.-]+?)(?:\.git)?\/*$/;

export const urlOf = ({ host, owner, name }: HostedRepository): string => `${host}/${owner}/${name}`;

export const fullNameOf = ({ owner, name }: HostedRepository): string => `${owner}/${name}`;

/** The repository that a remote's URL names, over HTTP or SSH, if it is on one of these hosts. */
export function hostedRepository(remote: string, hosts: readonly string[]): HostedRepository | undefined {
  for (const host of hosts) {
    const [, owner, name] = OWNER_AND_NAME.exec(pathOn(new URL(host), remote) ?? "") ?? [];
    if (owner && name) return { host, owner, name, remote };
  }
  return undefined;
}

function pathOn({ host, hostname, pathname }: URL, remote: string): string | undefined {
  const [, authority, path] = OVER_HTTP.exec(remote) ?? [];
  const base = pathname.replace(/\/?$/, "/");
  if (authority?.toLowerCase() === host && `/${path}`.startsWith(base)) return `/${path}`.slice(base.length);
  const [, inUrl, inShortForm, sshPath] = OVER_SSH.exec(remote) ?? [];
  // ssh.github.com serves SSH on the port of HTTPS.
  return [hostname, `ssh.${hostname}`].includes((inUrl ?? inShortForm ?? "").toLowerCase()) ? sshPath : undefined;
}

/** GitHub's names ignore case. */
export function isSameRepository(one: HostedRepository, other: HostedRepository): boolean {
  return urlOf(one).toLowerCase() === urlOf(other).toLowerCase();
}

import type { HostedRepository } from "../../schemas/code-host.ts";
import { type GitSetting, settingsEnv } from "../git/settings.ts";
import { isUrl } from "../git/urls.ts";
import type { Platform } from "../platform.ts";
import type { RemoteAccess } from "../worktrees/sources.ts";
import { gitAuthorization, Keyring } from "./keyring.ts";
import { hostedRepository, urlOf } from "./repositories.ts";

/** Those of the remotes that are on one of the server's code hosts. */
export async function findHosted(
  { credentials, store }: Platform,
  remotes: readonly (string | undefined)[],
): Promise<HostedRepository[]> {
  const urls = remotes.filter((remote) => remote !== undefined).filter(isUrl);
  if (urls.length === 0) return [];
  const hosts = (await store.outages.waitOut(() => credentials.codeHosts.recent())).map(({ url }) => url);
  return urls.flatMap((url) => hostedRepository(url, hosts) ?? []);
}

/** Lends `copy` read-only tokens for these sources, and revokes them when it is done. */
export async function withReadAccess<Result>(
  platform: Platform,
  { sources, byHostOwner }: { sources: readonly string[]; byHostOwner: boolean | undefined },
  copy: (access: RemoteAccess) => Promise<Result>,
): Promise<Result> {
  const hosted = await findHosted(platform, sources);
  const keyring = new Keyring(platform, hosted, byHostOwner);
  try {
    return await keyring.retrying((using) =>
      copy(async (source) => {
        const repository = hosted.find(({ remote }) => remote === source);
        const key = using(repository && (await keyring.keyFor(repository, "read")));
        // The server's own git credentials are its owner's too, so anybody else gets only what is public.
        if (!repository || (!key && byHostOwner)) return undefined;
        const url = `${urlOf(repository)}.git`;
        const settings: GitSetting[] = [
          [`url.${url}.insteadOf`, source],
          ["credential.helper", ""],
          [`http.${url}.followRedirects`, "false"],
          [`http.${url}.extraHeader`, ""],
        ];
        if (key) settings.push([`http.${url}.extraHeader`, `Authorization: ${gitAuthorization(key)}`]);
        // With no home there is no .netrc. The settings file stays, for its proxy and certificates.
        const { HOME, GIT_CONFIG_GLOBAL = `${HOME}/.gitconfig` } = process.env;
        return { ...settingsEnv(settings, process.env), GIT_ASKPASS: "", HOME: "/dev/null", GIT_CONFIG_GLOBAL };
      }),
    );
  } finally {
    await keyring.close();
  }
}

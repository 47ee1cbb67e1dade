import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { checkServerIdentity, type ConnectionOptions } from "node:tls";
import { credsAuthenticator, type NodeConnectionOptions } from "@nats-io/transport-node";
import { messageOf, StintError } from "../../schemas/errors.ts";
import { readNamedFile } from "../files/named-file.ts";

/** What the environment adds to the URLs: a credentials file, and the files for TLS, any of which requires it. */
export function securityFor(urls: URL[], env: NodeJS.ProcessEnv): NodeConnectionOptions {
  const { STINT_NATS_CREDS: creds, STINT_NATS_CA: caFile, STINT_NATS_CERT: certFile, STINT_NATS_KEY: keyFile } = env;
  if (Boolean(certFile) !== Boolean(keyFile)) {
    const message = "A client certificate takes both STINT_NATS_CERT and STINT_NATS_KEY. Set the other one too.";
    throw new StintError("invalid", "environment_invalid", message);
  }
  for (const name of ["STINT_NATS_CA", "STINT_NATS_CERT", "STINT_NATS_KEY"])
    if (env[name]) readNamedFile(name, env[name]);
  const usesTls = Boolean(caFile || certFile) || urls.some((url) => url.protocol === "tls:");
  return {
    ...(creds && { authenticator: credsAuthenticator(renewedCredentials(creds)) }),
    // Given as paths, they are read at each reconnection, so a renewed certificate needs no restart.
    ...(usesTls && { tls: { caFile, certFile, keyFile, ...identityByAddress(urls) } }),
  };
}

/** The client closes for good when it cannot sign in, so a file that is just being replaced must not reach it. */
function renewedCredentials(path: string): () => Uint8Array {
  let current: Uint8Array = readNamedFile("STINT_NATS_CREDS", path);
  try {
    credsAuthenticator(current)("nonce");
  } catch (cause) {
    const message = `${path} is not a NATS credentials file (${messageOf(cause)}). Set STINT_NATS_CREDS to a .creds file, with a JWT and a seed.`;
    throw new StintError("invalid", "nats_credentials_invalid", message);
  }
  return () => {
    try {
      const renewed = readFileSync(path);
      credsAuthenticator(renewed)("nonce");
      current = renewed;
    } catch {
      // The next reconnection reads it again.
    }
    return current;
  };
}

/** Given only IP addresses, the client would check the certificate against the name "localhost". */
function identityByAddress(urls: URL[]): Pick<ConnectionOptions, "checkServerIdentity"> {
  const hosts = urls.map(({ hostname }) => hostname.replace(/^\[|\]$/g, ""));
  if (!hosts.every((host) => isIP(host))) return {};
  return {
    checkServerIdentity(_name, certificate) {
      const mismatches = hosts.map((host) => checkServerIdentity(host, certificate));
      return mismatches.includes(undefined) ? undefined : mismatches[0];
    },
  };
}

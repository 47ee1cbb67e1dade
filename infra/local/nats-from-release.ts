import { hash } from "node:crypto";
import { join } from "node:path";
import { execa } from "execa";

const RELEASES = "https://github.com/nats-io/nats-server/releases/download";
const VERSION = "v2.10.27";

/** Unpacks the makers' archive for this host in `folder`, if it matches their published checksum. */
export async function unpackRelease(folder: string, releasesUrl: string = RELEASES): Promise<string> {
  const name = `nats-server-${VERSION}-${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const file = `${name}.tar.gz`;
  const [checksums, archive] = await Promise.all([
    download(`${releasesUrl}/${VERSION}/SHA256SUMS`),
    download(`${releasesUrl}/${VERSION}/${file}`),
  ]);
  const checksum = hash("sha256", archive);
  if (!checksums.toString().split("\n").includes(`${checksum}  ${file}`)) {
    throw new Error(`${file} does not match its published checksum`);
  }
  await execa("tar", ["-xzf", "-"], { cwd: folder, input: archive });
  return join(folder, name, "nats-server");
}

async function download(url: string): Promise<Buffer> {
  const response = await fetch(url, { signal: AbortSignal.timeout(300_000) }).catch((cause: unknown) => {
    throw new Error(`${url} cannot be reached`, { cause });
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

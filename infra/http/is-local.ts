import { BlockList, isIP } from "node:net";

const PRIVATE_RANGES = "127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 0.0.0.0/32 ::1/128 fc00::/7";

const privateRanges = new BlockList();
for (const range of PRIVATE_RANGES.split(" ")) {
  const [address = "", bits] = range.split("/");
  privateRanges.addSubnet(address, Number(bits), isIP(address) === 6 ? "ipv6" : "ipv4");
}

/** True for this host and its own network, judged by the name alone. */
export function isLocal(url: string): boolean {
  const host = new URL(url).hostname.replace(/^\[|\]$/g, "");
  const version = isIP(host);
  if (version) return privateRanges.check(host, version === 6 ? "ipv6" : "ipv4");
  return /^[^.]+$|\.(localhost|local|lan|internal|home\.arpa)$/.test(host);
}

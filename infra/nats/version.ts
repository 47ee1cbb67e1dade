/** Older servers cannot sync each write, or check an expected sequence unsafely in a cluster. */
export const OLDEST_NATS = "2.10.23";

/** Takes any text that holds a version, such as `nats-server: v2.10.27`. */
export function isSupportedNats(text: string): boolean {
  const version = /\d+\.\d+\.\d+/.exec(text)?.[0];
  return version !== undefined && version.localeCompare(OLDEST_NATS, "en", { numeric: true }) >= 0;
}

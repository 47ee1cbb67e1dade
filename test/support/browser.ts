import { existsSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";

const QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

export function launchBrowser() {
  const onPath = process.env
    .PATH!.split(":")
    .flatMap((folder) => ["chromium", "google-chrome"].map((name) => join(folder, name)));
  const executablePath = process.env.STINT_TEST_BROWSER ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("There is no browser. Install chromium, or name one in STINT_TEST_BROWSER.");
  // It can reach nothing but loopback.
  return chromium.launch({
    executablePath,
    args: [...QUIET, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

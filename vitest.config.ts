import { defineConfig } from "vitest/config";

const SIMULATION = "test/simulation/**/*.test.ts";

export default defineConfig({
  test: {
    globalSetup: "test/support/servers/global-setup.ts",
    testTimeout: 30_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
    expect: { poll: { timeout: 15_000, interval: 25 } },
    projects: [
      // Loading Stint anew for each file would take a fifth of the time.
      { extends: true, test: { name: "real", include: ["test/**/*.test.ts"], exclude: [SIMULATION], isolate: false } },
      // It replaces modules, so it cannot share them.
      { extends: true, test: { name: "simulated", include: [SIMULATION] } },
    ],
  },
});

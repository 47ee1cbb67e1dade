import { defineConfig } from "vitest/config";

const SIMULATION = "test/simulation/**/*.test.ts";
const CONSOLE = "test/console/**/*.test.ts";

export default defineConfig({
  test: {
    globalSetup: "test/support/servers/global-setup.ts",
    // It only catches hangs. Some tests need 15 s on two idle cores, and far more beside three others.
    testTimeout: 90_000,
    hookTimeout: 60_000,
    maxWorkers: 4,
    expect: { poll: { timeout: 15_000, interval: 25 } },
    projects: [
      {
        extends: true,
        // Loading Stint anew for each file would take a fifth of the time.
        test: { name: "real", include: ["test/**/*.test.ts"], exclude: [SIMULATION, CONSOLE], isolate: false },
      },
      // It replaces modules, so it cannot share them.
      { extends: true, test: { name: "simulated", include: [SIMULATION] } },
      { extends: true, test: { name: "console", include: [CONSOLE] } },
    ],
  },
});

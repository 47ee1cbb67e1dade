import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/adapters/*.contract.ts"],
    reporters: "verbose",
    testTimeout: 180_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 120_000, interval: 50 } },
  },
});

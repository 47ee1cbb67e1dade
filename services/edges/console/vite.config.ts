import { defineConfig } from "vite";

export default defineConfig({
  // An inlined asset would need data: in the content security policy.
  build: {
    outDir: "../../../dist/console",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    license: true,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { serveStatic } from "@hono/node-server/serve-static";
import { secureHeaders } from "hono/secure-headers";
import type { App } from "./bind.ts";

const FOLDER = join(dirname(createRequire(import.meta.url).resolve("#package")), "dist/console");

/** Nothing from another site, no inline script or style, and no framing. */
const hardened = secureHeaders({
  strictTransportSecurity: false,
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    connectSrc: ["'self'"],
    imgSrc: ["'self'", "blob:"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
});

/** The console's own files hold no data, so they need no token. */
export function serveConsole(app: App): void {
  if (!existsSync(FOLDER)) {
    app.get("/", (context) =>
      context.text("The console is not built. Run npm run build, and restart the server.", 503),
    );
    return;
  }
  app.get("/assets/*", hardened, serveStatic({ root: FOLDER }));
  app.on(
    "GET",
    ["/", "/w/*"],
    hardened,
    (context, next) => {
      context.header("cache-control", "no-cache");
      return next();
    },
    serveStatic({ path: join(FOLDER, "index.html") }),
  );
}

import { Hono } from "hono";
import { expect, test } from "vitest";
import { RateLimit } from "../../services/edges/api/access/rate-limit.ts";

test("a sender past the limit is refused with the limit and the wait, and others are not", async () => {
  const limit = new RateLimit(2);
  const app = new Hono().get("/:sender", (context) => {
    limit.count(context.req.param("sender"), context);
    return context.text("served");
  });

  const answers = [];
  for (const sender of ["a", "a", "a", "b"]) answers.push(await (await app.request(`/${sender}`)).text());
  expect(answers).toEqual([
    "served",
    "served",
    expect.stringMatching(/limit is 2 in 10 s\. Try again in \d+ s/),
    "served",
  ]);
});

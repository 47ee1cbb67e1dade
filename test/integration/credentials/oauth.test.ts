import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { scripted, serve } from "../models/support.ts";
import { useStores } from "./support.ts";

const newStore = useStores();
const MINUTE = 60_000;
const model = "anthropic/claude-sonnet-4-5";

/** A sign-in whose refresh tokens are good for one use, on a clock that the test moves. */
async function signIn(minutesLeft: number) {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const issuer = { asked: 0, issued: 0, status: 200, expiresIn: 3600, meanwhile: async () => {} };
  const tokenUrl = await serve(async (request, response) => {
    issuer.asked++;
    const valid =
      (await text(request)) === `grant_type=refresh_token&refresh_token=refresh-${issuer.issued}&client_id=stint`;
    await issuer.meanwhile();
    if (!valid || issuer.status !== 200) {
      response.writeHead(valid ? issuer.status : 400).end('{"error":"invalid_grant","error_description":"refresh-0"}');
      return;
    }
    const n = ++issuer.issued;
    response.end(
      JSON.stringify({ access_token: `access-${n}`, refresh_token: `refresh-${n}`, expires_in: issuer.expiresIn }),
    );
  });
  const { open, bucket } = await newStore();
  const credentials = await open();
  const expiresAt = new Date(Date.now() + minutesLeft * MINUTE).toISOString();
  const tokens = {
    type: "oauth",
    accessToken: "access-0",
    refreshToken: "refresh-0",
    expiresAt,
    tokenUrl,
    clientId: "stint",
  } as const;
  await credentials.host.put("anthropic", tokens);
  return { issuer, open, bucket, credentials, tokens, credential: await credentials.resolve({ model }) };
}

const pass = (minutes: number) => vi.setSystemTime(Date.now() + minutes * MINUTE);

test("one run's model sends a fresh token for hours, renewed before it expires", async () => {
  const { credential, credentials } = await signIn(60);
  const { reply, requests } = await scripted("anthropic", ["Hi."], {
    credential: { type: credential.type, secret: () => credential.secret() },
  });
  for (const minutes of [0, 54, 2, 30, 26, 600]) {
    pass(minutes);
    await reply();
  }
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(
    [0, 0, 1, 1, 2, 3].map((n) => `Bearer access-${n}`),
  );
  expect(await credentials.secretValues()).toEqual(["refresh-3", "access-3"]);
});

test("racing workers refresh once", async () => {
  const { issuer, open } = await signIn(-1);
  const workers = await Promise.all(Array.from({ length: 6 }, async () => (await open()).resolve({ model })));
  const tokens = await Promise.all([...workers, ...workers].map((worker) => worker.secret()));
  expect(new Set(tokens)).toEqual(new Set(["access-1"]));
  expect(issuer.asked).toBe(1);
});

test("a short-lived token is not renewed on every call", async () => {
  const { issuer, credential } = await signIn(-1);
  issuer.expiresIn = 60;
  expect([await credential.secret(), await credential.secret()]).toEqual(["access-1", "access-1"]);
});

test("while the issuer is down the old token serves, and afterwards the failure may pass", async () => {
  const { issuer, credential } = await signIn(4);
  issuer.status = 503;
  expect([await credential.secret(), await credential.secret(), issuer.asked]).toEqual(["access-0", "access-0", 1]);
  pass(5);
  await expect(credential.secret()).rejects.toMatchObject({ kind: "unavailable" });
  issuer.status = 200;
  expect(await credential.secret()).toBe("access-1");
});

test("a revoked sign-in says what to do, and shows no token", async () => {
  const { issuer, credential } = await signIn(-1);
  issuer.status = 400;
  const message = expect.stringMatching(
    /^\S+ did not renew the OAuth token \(invalid_grant\)\. Store new tokens with `stint auth`\.$/,
  );
  await expect(credential.secret()).rejects.toMatchObject({ kind: "forbidden", message });
});

test("a worker that dies holding the right to refresh only delays the others", async () => {
  const { issuer, open, bucket, credential } = await signIn(-1);
  const update = bucket.update.bind(bucket);
  const died = new Promise<void>((resolve) => {
    vi.spyOn(bucket, "update").mockImplementationOnce(async (...args) => {
      await update(...args);
      resolve();
      return new Promise(() => {});
    });
  });
  void credential.secret();
  await died;
  const token = (await (await open()).resolve({ model })).secret();
  pass(1);
  expect([await token, issuer.asked]).toEqual(["access-1", 1]);
});

test("new tokens are saved even if the store fails at that moment", async () => {
  const { issuer, bucket, credential, credentials } = await signIn(-1);
  issuer.meanwhile = async () => void vi.spyOn(bucket, "update").mockRejectedValueOnce(new Error("timeout"));
  await credential.secret();
  expect(await credentials.host.get("anthropic")).toMatchObject({ refreshToken: "refresh-1" });
});

test("a refresh does not undo a new sign-in, whose token does not go to the old endpoint", async () => {
  const { issuer, credential, credentials, tokens } = await signIn(-1);
  const expiresAt = new Date(Date.now() + 60 * MINUTE).toISOString();
  const next = { ...tokens, accessToken: "access-new", expiresAt, baseUrl: "https://gateway.example" };
  issuer.meanwhile = () => credentials.host.put("anthropic", next);
  await credential.secret();
  expect(await credentials.host.get("anthropic")).toEqual(next);
  await expect(credential.secret()).rejects.toMatchObject({ code: "credential_changed" });
});

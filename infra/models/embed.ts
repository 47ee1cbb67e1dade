import { z } from "zod";
import type { ModelCredential } from "../../schemas/credentials.ts";
import type { Usage } from "../../schemas/usage.ts";
import { parseJson, readText, send } from "../http/client.ts";
import { endpointUrl, splitModelName } from "./endpoint.ts";
import { readChatUsage } from "./usage.ts";

const MAX_ANSWER_BYTES = 64 * 1024 * 1024;
/** OpenAI takes 300,000 tokens in one request, and a token is at least a byte. */
const MAX_REQUEST_BYTES = 300_000;

const Answer = z.object({
  data: z.array(z.object({ embedding: z.array(z.number()).min(1) })),
  usage: z.unknown().optional(),
});

/** How many of these texts, from the first, one request can take. */
export function countThatFits(texts: string[]): number {
  let bytes = 0;
  const over = texts.findIndex((text) => (bytes += Buffer.byteLength(text)) > MAX_REQUEST_BYTES);
  return over === -1 ? texts.length : over;
}

/** One vector for each text, from an endpoint that speaks OpenAI's embeddings API. */
export async function embed(
  { model, credential }: { model: string; credential: ModelCredential },
  texts: string[],
  signal: AbortSignal,
): Promise<{ vectors: number[][]; usage: Usage | undefined }> {
  const { provider, id } = splitModelName(model);
  const key = await credential.secret();
  const { statusCode, body } = await send(`${endpointUrl(provider, credential.baseUrl)}/embeddings`, {
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
    body: JSON.stringify({ model: id, input: texts.map((text) => text.toWellFormed() || " ") }),
    signal,
  });
  const { data, usage } = Answer.safeParse(parseJson(await readText(body, MAX_ANSWER_BYTES))).data ?? {};
  // The body of an error is not quoted, since it may repeat the key.
  if (data?.length !== texts.length) throw new Error(`it answered HTTP ${statusCode} without embeddings`);
  return { vectors: data.map(({ embedding }) => embedding), usage: readChatUsage(usage) };
}

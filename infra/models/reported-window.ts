import { z } from "zod";
import type { ModelCredential } from "../../schemas/credentials.ts";
import { parseJson, readText, send } from "../http/client.ts";

export interface ContextWindow {
  windowTokens: number;
  /** What the user should know about it. */
  notice?: string;
}

const QUESTION_TIMEOUT_MS = 3000;
const OLLAMA_LOAD_TIMEOUT_MS = 60_000;
const MAX_ANSWER_BYTES = 16_000_000;

const OLLAMA_DEFAULT_TOKENS = 4096;
const CRAMPED_TOKENS = 16_384;

const Tokens = z.int().positive().optional().catch(undefined);
const LlamaCppWindow = z.object({ n_ctx: Tokens }).optional().catch(undefined);

/** vLLM says `max_model_len`, OpenRouter `context_length`, Groq `context_window`, and llama.cpp `meta.n_ctx`. */
const ModelList = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      max_model_len: Tokens,
      context_length: Tokens,
      context_window: Tokens,
      meta: LlamaCppWindow,
    }),
  ),
});
const LlamaCppProperties = z.object({ default_generation_settings: LlamaCppWindow });
const OllamaLoaded = z.object({ models: z.array(z.object({ name: z.string(), context_length: Tokens })) });

type Ask = (url: string, body?: object, timeoutMs?: number) => Promise<unknown>;

async function fromModelList(ask: Ask, url: string, id: string): Promise<number | undefined> {
  const model = ModelList.safeParse(await ask(`${url}/models`)).data?.data.find((listed) => listed.id === id);
  return model?.max_model_len ?? model?.context_length ?? model?.context_window ?? model?.meta?.n_ctx;
}

async function fromLlamaCpp(ask: Ask, root: string): Promise<number | undefined> {
  return LlamaCppProperties.safeParse(await ask(`${root}/props`)).data?.default_generation_settings?.n_ctx;
}

/**
 * Ollama serves a far smaller window than a model was trained for, and drops what does not fit without a word.
 * It tells the real size only for a loaded model, so this loads the model, as the first call would anyway.
 */
async function fromOllama(ask: Ask, root: string, id: string): Promise<ContextWindow | undefined> {
  const names = [id.toLowerCase(), `${id.toLowerCase()}:latest`];
  const look = async (): Promise<{ windowTokens: number | undefined } | undefined> => {
    const loaded = OllamaLoaded.safeParse(await ask(`${root}/api/ps`)).data;
    return (
      loaded && { windowTokens: loaded.models.find(({ name }) => names.includes(name.toLowerCase()))?.context_length }
    );
  };
  let seen = await look();
  if (!seen) return undefined;
  if (!seen.windowTokens) {
    await ask(`${root}/api/generate`, { model: id, stream: false }, OLLAMA_LOAD_TIMEOUT_MS).catch(() => undefined);
    seen = await look();
  }
  const windowTokens = seen?.windowTokens ?? OLLAMA_DEFAULT_TOKENS;
  if (windowTokens >= CRAMPED_TOKENS) return { windowTokens };
  const notice = seen?.windowTokens
    ? `Ollama gives ${id} only ${windowTokens} tokens. Start it with a larger OLLAMA_CONTEXT_LENGTH.`
    : `Ollama did not report the window of ${id}, so its default of ${windowTokens} tokens is assumed. Set ctx_window.`;
  return { windowTokens, notice };
}

/** Undefined when the endpoint does not say. Rejects when it cannot be asked just now. */
export async function askForWindow(
  url: string,
  id: string,
  credential: ModelCredential,
): Promise<ContextWindow | undefined> {
  const secret = await credential.secret();
  const headers = { "content-type": "application/json", ...(secret && { authorization: `Bearer ${secret}` }) };
  const ask: Ask = async (target, body, timeoutMs = QUESTION_TIMEOUT_MS) => {
    const response = await send(target, {
      headers,
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs),
    });
    const text = await readText(response.body, MAX_ANSWER_BYTES);
    // llama.cpp answers so while it loads its model.
    if (response.statusCode === 503) throw new Error(`${target} is not ready`);
    return parseJson(text);
  };
  const root = url.replace(/\/v1$/, "");
  const windowTokens = (await fromModelList(ask, url, id)) ?? (await fromLlamaCpp(ask, root));
  return windowTokens ? { windowTokens } : fromOllama(ask, root, id);
}

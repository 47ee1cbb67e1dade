import type { Transport } from "../client/http.ts";
import { TypedClient } from "../client/typed-client.ts";

/** `stint ui` hands the token over in the address. It leaves that at once, so that an address can be shared. */
function takeToken(): string {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    localStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return localStorage.getItem("token") ?? "";
}

async function* textOf({ body }: Response): AsyncGenerator<string> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) yield piece.value;
}

const overFetch: Transport = async (url, request) => {
  const response = await fetch(url, request);
  return { status: response.status, text: textOf(response) };
};

export const client = new TypedClient({ url: location.origin, token: takeToken() }, overFetch);

/** An `img` cannot send the token, so its bytes are fetched for it. */
export async function fetchFile(path: string): Promise<Blob> {
  const response = await fetch(path, { headers: { authorization: `Bearer ${client.endpoint.token}` } });
  if (!response.ok) throw new Error(`The image could not be loaded (HTTP ${response.status}).`);
  return response.blob();
}

/** Git's own test: a colon before the first slash, as in `https://host/path` and `host:path`. */
export function isUrl(location: string): boolean {
  return /^[^/]+:/.test(location);
}

/** Strips every URL in the text. Over SSH the user's name is no secret and is needed; over HTTP it may be a token. */
export function withoutCredentials(text: string): string {
  return text
    .replaceAll(/(ssh:\/\/[^\s/:@]+):[^\s/]*@/gi, "$1@")
    .replaceAll(/((?:https?|ftps?):\/\/)(?:[^\s/]*@)?([^\s?']*)(?:\?[^\s']*)?/gi, "$1$2");
}

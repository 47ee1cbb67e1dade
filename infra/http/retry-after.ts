/** Undefined for a header that is missing or makes no sense. */
export function retryAfterMs(headers: Record<string, unknown>, now: number): number | undefined {
  const number = /^\d{1,12}(\.\d+)?$/;
  const [milliseconds, value] = [String(headers["retry-after-ms"]), String(headers["retry-after"])];
  if (number.test(milliseconds)) return Math.ceil(Number(milliseconds));
  if (number.test(value)) return Math.ceil(Number(value) * 1000);
  // Date.parse alone finds a date in almost anything that has a digit.
  const due = /\d\d:\d\d:\d\d/.test(value) ? Date.parse(value) : Number.NaN;
  return Number.isNaN(due) ? undefined : Math.max(0, due - now);
}

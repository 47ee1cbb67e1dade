import type { ToolResult } from "../../schemas/conversation.ts";

const CLOCK_TIME = /\d\d?:\d\d:\d\d(?:[.,]\d+)?/;
/** Such as `12ms`, `0m1.204s` or `3.1 seconds`. */
const DURATION = /(?<![\w.])(?:\d+(?:[.,]\d+)? ?(?:[nuµm]?s|[mh]|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?) ?)+\b/;
/** Such as `duration_ms: 41.7` or `"elapsed": 3`. */
const LABELLED_DURATION = /(?:duration|elapsed)(?:_?ms)?"?[:= ]{1,3}[\d.]+[a-z]*/;
const TIMINGS = new RegExp([CLOCK_TIME, DURATION, LABELLED_DURATION].map(({ source }) => source).join("|"), "gi");

/** True when a second result tells the model nothing that the first did not. */
export function sameButForTimings(first: ToolResult, second: ToolResult): boolean {
  return (
    first.isError === second.isError &&
    first.exitCode === second.exitCode &&
    imageSizes(first) === imageSizes(second) &&
    (first.output === second.output || gist(first) === gist(second))
  );
}

function imageSizes({ attachments }: ToolResult): string | undefined {
  return attachments?.map(({ bytes }) => bytes).join();
}

/** Each call spills to a file of its own, so that path says nothing about the result. */
function gist({ output, spillPath }: ToolResult): string {
  return (spillPath ? output.replaceAll(spillPath, "") : output).replace(TIMINGS, "");
}

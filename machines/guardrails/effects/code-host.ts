import type { EffectClass } from "../../../schemas/guardrails.ts";
import { type Arguments, isKnown, readArguments, setOf } from "../words.ts";
import type { Effects } from "./effects.ts";

const ONLY_READS = setOf("view list ls status diff checks checkout co");
const VALUED = "-R -X -H -f -F -q -t --repo --method --header --field --raw-field --input --jq --template --hostname";

/** For `gh` and `glab`. */
export function codeHostEffects(args: readonly string[]): Effects {
  const effect = args.length <= 3 && args.at(-1) === "--help" ? undefined : effectOf(readArguments(args, VALUED));
  return { classes: effect ? [effect, "networkEgress"] : ["networkEgress"] };
}

function effectOf(call: Arguments): EffectClass | undefined {
  const [group = "", action = ""] = call.operands;
  if (!isKnown(group) || (group === "alias" && action !== "list")) return "unreadable";
  if (group === "repo" && (action === "sync" || call.has("--push"))) return "gitPush";
  if (group === "api") return requestEffect(action, call);
  if ((group !== "pr" && group !== "mr") || action === "" || ONLY_READS.has(action)) return undefined;
  if (!isKnown(action)) return "unreadable";
  return action === "create" || action === "new" ? "prCreate" : "prPublish";
}

function requestEffect(endpoint: string, call: Arguments): EffectClass | undefined {
  const fields = call.values("-f -F --field --raw-field --input");
  if (endpoint === "graphql") {
    const isQuery = !call.has("--input") && fields.every((field) => isKnown(field) && !/mutation|=@/.test(field));
    return isQuery ? undefined : "unreadable";
  }
  const method = call.values("-X --method").at(-1) ?? (fields.length > 0 ? "POST" : "GET");
  if (method.toUpperCase() === "GET") return undefined;
  if (/\/(pulls|merge_requests)\/?(\?|$)/.test(endpoint)) return "prCreate";
  if (/\/(pulls|merge_requests)\//.test(endpoint)) return "prPublish";
  if (/\/(git\/refs|contents|merges|repository)(\/|$)/.test(endpoint)) return "gitPush";
  return isKnown(endpoint) ? undefined : "unreadable";
}

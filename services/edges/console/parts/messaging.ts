import { useLocation } from "wouter";
import type { MessageOutcome } from "../../../../schemas/api/runs.ts";
import { useApi } from "../api.ts";
import { useHere } from "../place.ts";

const COMMANDS = ["/plan", "/goal", "/loop", "/todo", "/compact", "/skill:"];

export function useAgentNames(): string[] {
  const { workspace } = useHere();
  return (
    useApi("GET /v1/workspaces/{workspace}/agents", { params: { workspace } }, { live: false }).data?.agents.map(
      ({ name }) => name,
    ) ?? []
  );
}

export function useCompletions(): string[] {
  return [...COMMANDS, ...useAgentNames().map((name) => `@${name}`)];
}

/** Goes to the run that took a message, or gives the answer to a command. */
export function useOutcome(): (outcome: MessageOutcome) => string | void {
  const [, navigate] = useLocation();
  return (sent) => {
    if (sent.outcome === "command") return sent.text;
    return navigate(sent.outcome === "goal" ? `/spaces/${sent.spaceId}` : `/runs/${sent.run.runId}`);
  };
}

import { parse } from "yaml";
import { newId } from "../../../infra/new-id.ts";
import { callerCredentials } from "../../../schemas/provider-variables.ts";
import { WorkspaceSettings } from "../../../schemas/settings/workspace.ts";
import type { Script } from "../../support/scripted-model.ts";
import { scripted, type TestStint } from "../../support/stint.ts";
import { eventually } from "../../support/waiting.ts";

/** A new workspace with this stint.yaml in effect. */
export async function workspaceWith(stint: TestStint, yaml: string, script: Script = ["Done."]) {
  const { client } = stint;
  const workspace = newId("ws");
  const folder = stint.newFolder();
  const model = await scripted(script);
  const credentials = callerCredentials(model.env);
  const configure = (text: string) => stint.configure(workspace, WorkspaceSettings.parse(parse(text)), folder);
  await configure(yaml);

  const show = (pipelineRunId: string) =>
    client.call("GET /v1/pipeline-runs/{pipelineRunId}", { params: { pipelineRunId } });
  const wait = async (pipelineRunId: string) => {
    for await (const _progress of client.stream("GET /v1/pipeline-runs/{pipelineRunId}/stream", {
      params: { pipelineRunId },
    }));
    return show(pipelineRunId);
  };
  const start = async (pipeline: string, inputs?: Record<string, unknown>) => {
    const body = { workspace, pipeline, inputs, folder, inPlace: true, credentials };
    return (await client.call("POST /v1/pipeline-runs", { body })).pipelineRunId;
  };
  const published = async (type: string) => (await stint.published(workspace)).filter((event) => event.type === type);
  return {
    workspace,
    folder,
    model,
    credentials,
    configure,
    show,
    wait,
    start,
    published,
    run: async (pipeline: string, inputs?: Record<string, unknown>) => wait(await start(pipeline, inputs)),
    cancel: (pipelineRunId: string) =>
      client.call("POST /v1/pipeline-runs/{pipelineRunId}/cancel", { params: { pipelineRunId }, body: {} }),
    retry: (pipelineRunId: string) =>
      client.call("POST /v1/pipeline-runs/{pipelineRunId}/retry", { params: { pipelineRunId }, body: { credentials } }),
    /** The ids of the workspace's pipeline runs, once there are at least `count`. */
    started: (count: number) =>
      eventually(async () => {
        const ids = (await published("PipelineRunStarted")).map(({ subject }) => subject);
        if (ids.length < count) throw new Error(`Only ${ids.length} pipeline runs have started.`);
        return ids;
      }),
    async answer(pipelineRunId: string, approved: boolean, comment?: string) {
      const approvalId = await eventually(async () => (await show(pipelineRunId)).approvals[0]!.approvalId);
      await client.call(`POST /v1/approvals/{approvalId}/${approved ? "approve" : "deny"}`, {
        params: { approvalId },
        body: { comment },
      });
    },
  };
}

export const statuses = ({ steps }: { steps: Record<string, { status: string }> }) =>
  Object.fromEntries(Object.entries(steps).map(([name, { status }]) => [name, status]));

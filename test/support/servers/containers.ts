import type { StartedTestContainer } from "testcontainers";
import type { TestServer } from "./test-server.ts";

export const usesContainers = process.env.STINT_TEST_CONTAINERS === "1";

/** Publishes the server on the port that `url` names, so that the URL outlasts a restart. */
export async function startNatsContainer(url: string, config: object): Promise<TestServer> {
  const { GenericContainer, getContainerRuntimeClient, Wait } = await import("testcontainers");
  const address = new URL(url);
  const container = await new GenericContainer("nats:2.10-alpine")
    .withCopyContentToContainer([
      { content: JSON.stringify({ ...config, listen: "0.0.0.0:4222" }), target: "/nats.conf" },
    ])
    .withCommand(["nats-server", "--config", "/nats.conf"])
    .withExposedPorts({ container: 4222, host: Number(address.port) })
    .withWaitStrategy(Wait.forLogMessage("Server is ready"))
    .start();
  address.hostname = container.getHost();
  const engineHandle = (await getContainerRuntimeClient()).container.getById(container.getId());
  return {
    url: address.href,
    get pid(): number {
      throw new Error("A server in a container has no process here to signal.");
    },
    async kill() {
      await engineHandle.kill();
      await engineHandle.wait();
    },
    restart: () => container.restart(),
    stop: () => remove(container),
  };
}

export async function startPostgresContainer(): Promise<Pick<TestServer, "url" | "stop">> {
  const { GenericContainer, Wait } = await import("testcontainers");
  const container = await new GenericContainer("postgres:17-alpine")
    .withEnvironment({ POSTGRES_PASSWORD: "test" })
    .withExposedPorts(5432)
    // The image starts Postgres once to set it up, and then for good.
    .withWaitStrategy(Wait.forLogMessage("ready to accept connections", 2))
    .start();
  return {
    url: `postgres://postgres:test@${container.getHost()}:${container.getMappedPort(5432)}/postgres`,
    stop: () => remove(container),
  };
}

async function remove(container: StartedTestContainer) {
  await container.stop();
}

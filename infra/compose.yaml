# A three-node NATS cluster and Postgres, for Stint on this host:
#
#   export NATS_PASSWORD=$(openssl rand -hex 24) POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   docker compose --file infra/compose.yaml up --detach --wait
#   export STINT_NATS_URL=nats://stint:$NATS_PASSWORD@127.0.0.1:4222,127.0.0.1:4223,127.0.0.1:4224
#   export STINT_DATABASE_URL=postgres://stint:$POSTGRES_PASSWORD@127.0.0.1:5432/stint
#
# Keep the Postgres password: its volume remembers the first one.
name: stint

x-nats: &nats
  image: nats:2.10-alpine
  restart: unless-stopped
  configs:
    - source: nats
      target: /etc/nats/stint.conf
  healthcheck:
    test: wget --quiet --output-document=- http://127.0.0.1:8222/healthz
    interval: 2s
    retries: 30

services:
  nats-1:
    <<: *nats
    command: --config /etc/nats/stint.conf --name nats-1
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["nats-1:/data"]

  nats-2:
    <<: *nats
    command: --config /etc/nats/stint.conf --name nats-2
    ports: ["127.0.0.1:4223:4222"]
    volumes: ["nats-2:/data"]

  nats-3:
    <<: *nats
    command: --config /etc/nats/stint.conf --name nats-3
    ports: ["127.0.0.1:4224:4222"]
    volumes: ["nats-3:/data"]

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: stint
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for Postgres}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username stint
      interval: 2s
      retries: 30

configs:
  nats:
    content: |
      http: 127.0.0.1:8222
      jetstream {
        store_dir: /data
        sync_interval: always
        # The default shrinks with the free space at each start.
        max_file_store: 1TB
      }
      cluster {
        name: stint
        port: 6222
        authorization { user: route, password: "${NATS_PASSWORD:?choose a password for NATS}" }
        routes: [
          "nats://route:${NATS_PASSWORD}@nats-1:6222"
          "nats://route:${NATS_PASSWORD}@nats-2:6222"
          "nats://route:${NATS_PASSWORD}@nats-3:6222"
        ]
        # The containers' own addresses are of no use to clients on the host.
        no_advertise: true
      }
      system_account: SYSTEM
      accounts {
        # Lets Stint see that every write is synced.
        SYSTEM { exports: [{ service: "$$SYS.REQ.SERVER.*.VARZ", accounts: [STINT] }] }
        STINT {
          jetstream: enabled
          users: [{ user: stint, password: "${NATS_PASSWORD}" }]
          imports: [{ service: { account: SYSTEM, subject: "$$SYS.REQ.SERVER.*.VARZ" } }]
        }
      }

volumes:
  nats-1:
  nats-2:
  nats-3:
  postgres:

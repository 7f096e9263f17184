# Hark and its Postgres on one machine. docs/self-hosting.md has the steps.
name: hark

services:
  hark:
    build:
      context: ../..
      dockerfile: infra/container/Dockerfile
    environment:
      HARK_DATABASE_URL: postgresql://hark_runtime:${RUNTIME_PASSWORD:?Set it in .env}@postgres:5432/hark
      HARK_MAINTENANCE_DATABASE_URL: postgresql://hark_owner:${OWNER_PASSWORD:?Set it in .env}@postgres:5432/hark
      HARK_WORKERS: ${HARK_WORKERS:-2}
      HARK_TRUSTED_PROXIES: ${HARK_TRUSTED_PROXIES:-}
    # Any other settings, and models' keys.
    env_file:
      - path: hark.env
        required: false
    ports:
      # Hark speaks plain HTTP, so by default only a proxy on this machine can reach it.
      - ${PUBLISH_ON:-127.0.0.1:8765}:8765
    volumes:
      - home:/opt/hark/home
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: pgvector/pgvector:pg18
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      OWNER_PASSWORD: ${OWNER_PASSWORD:?Set it in .env}
      RUNTIME_PASSWORD: ${RUNTIME_PASSWORD:?Set it in .env}
    volumes:
      - data:/var/lib/postgresql
      - ./roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    # Over TCP, as the server that runs roles.sql listens only on a socket file.
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30
    shm_size: 256mb
    restart: unless-stopped

volumes:
  data:
  home:

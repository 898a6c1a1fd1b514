# POSTGRES_PASSWORD=… docker compose -f deploy/compose.yaml up --scale worker=2
name: mcp-monitor

x-monitor: &monitor
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    DATABASE_URL: postgres://monitor@postgres/monitor
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    MONITOR_PUBLIC_URL: ${MONITOR_PUBLIC_URL:-}
    MONITOR_CONTACT: ${MONITOR_CONTACT:-}

services:
  web:
    <<: *monitor
    # The port is on loopback, for a reverse proxy that sets X-Forwarded-For.
    # If you open it to others, drop --trust-proxy.
    command: [serve, --role, web, --listen, "0.0.0.0:8080", --trust-proxy]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["key:/data"]
  worker:
    <<: *monitor
    command: [serve, --role, worker]
  postgres:
    image: postgres:17
    # The web process takes up to 16 connections and each worker 21, so this
    # fits eight workers and a backup. Postgres's default of 100 fits three.
    command: [postgres, -c, max_connections=200]
    restart: unless-stopped
    environment:
      POSTGRES_USER: monitor
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, monitor]
      interval: 5s
    volumes: ["record:/var/lib/postgresql/data"]

volumes:
  key:
  record:

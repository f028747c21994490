# Redis, three instances on one store, and a balancer on http://localhost:8080.
#
#   docker compose up -d --wait            LOCK=off before it switches the mode
#   docker compose run --rm load           a sale through the balancer, then its audit
name: stocklock

x-container: &container
  image: stocklock
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-health: &health
  interval: 2s
  timeout: 3s
  retries: 15

x-instance: &instance
  <<: *container
  command: [with-token, stocklockd]
  restart: unless-stopped
  environment:
    STOCKLOCK_LISTEN: 0.0.0.0:8080
    STOCKLOCK_REDIS: redis://redis:6379
    STOCKLOCK_LOCK: ${LOCK:-on}
    # A store for each mode, so that an unsafe one cannot spoil the books of another.
    STOCKLOCK_STORE: /data/stocklock-${LOCK:-on}.db
    STOCKLOCK_TOKEN: ${STOCKLOCK_TOKEN:-}
  # Named volumes: SQLite's locks do not hold on a folder shared from a macOS or Windows host.
  volumes: [stock:/data, secrets:/secrets]
  tmpfs: [/tmp]
  depends_on:
    redis: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, curl, -fsS, "http://127.0.0.1:8080/readyz"]

services:
  # It holds locks only. Losing them costs no order, so it saves nothing.
  redis:
    <<: *container
    build: .
    command: [redis-server, --save, "", --protected-mode, "no"]
    restart: unless-stopped
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, ping]

  shop1: *instance
  shop2: *instance
  shop3: *instance

  balancer:
    <<: *container
    command: [with-token, haproxy, -W, -db, -f, /etc/haproxy/haproxy.cfg]
    restart: unless-stopped
    stop_signal: SIGUSR1 # finishes the requests under way
    environment:
      STOCKLOCK_TOKEN: ${STOCKLOCK_TOKEN:-}
    volumes: [secrets:/secrets]
    ports: ["127.0.0.1:${STOCKLOCK_PORT:-8080}:8080"]
    depends_on:
      shop1: {condition: service_healthy}
      shop2: {condition: service_healthy}
      shop3: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8080/readyz"]

  # No depends_on: starting the load must not restart the shop under another LOCK.
  load:
    <<: *container
    profiles: [load]
    entrypoint: [with-token, run-load]
    volumes: [secrets:/secrets]
    environment:
      STOCKLOCK_TOKEN: ${STOCKLOCK_TOKEN:-}

volumes:
  stock:
  secrets:

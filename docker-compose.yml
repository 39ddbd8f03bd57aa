# cp .env.example .env                          then fill in what it marks for Docker Compose
# cp ledgerhook.example.yaml ledgerhook.yaml    then name your own prices
# docker compose up --build --wait

x-ledgerhook: &ledgerhook
  build: .
  restart: unless-stopped
  stop_grace_period: 15s
  # Brings the variables that the policy names, such as a destination's secretEnv.
  env_file: .env
  environment:
    HOST: 0.0.0.0
    PORT: 3000
    DATABASE_URL: postgres://ledgerhook@postgres:5432/ledgerhook
    # Outside the URL, the password needs no escaping.
    PGPASSWORD: &database-password ${POSTGRES_PASSWORD:?set it in .env, to the output of openssl rand -hex 24}
    REDIS_URL: redis://redis:6379
    POLICY_FILE: /etc/ledgerhook/ledgerhook.yaml
    STRIPE_MODE: ${STRIPE_MODE:?set it in .env, to test or live}
    STRIPE_WEBHOOK_SECRET: ${STRIPE_WEBHOOK_SECRET:?set it in .env, to the signing secret of your Stripe endpoint}
    APP_API_KEY: ${APP_API_KEY:?set it in .env, to the output of openssl rand -hex 24}
    ADMIN_API_KEY: ${ADMIN_API_KEY:?set it in .env, to the output of openssl rand -hex 24}
    VIEWER_API_KEY: ${VIEWER_API_KEY:-}
    SUPPORT_API_KEY: ${SUPPORT_API_KEY:-}
    FINANCE_API_KEY: ${FINANCE_API_KEY:-}
    STRIPE_SECRET_KEY: ${STRIPE_SECRET_KEY:-}
    STRIPE_CONNECTED_ACCOUNTS: ${STRIPE_CONNECTED_ACCOUNTS:-}
    STRIPE_API_BASE: ${STRIPE_API_BASE:-}
    STRIPE_CALLS_PER_SECOND: ${STRIPE_CALLS_PER_SECOND:-}
    RECONCILE_CRON: ${RECONCILE_CRON:-}
    RECONCILE_TIMEZONE: ${RECONCILE_TIMEZONE:-}
    DATABASE_POOL_SIZE: ${DATABASE_POOL_SIZE:-}
    PAYLOAD_ENCRYPTION_KEY: ${PAYLOAD_ENCRYPTION_KEY-none}
    PAYLOAD_RETENTION_DAYS: ${PAYLOAD_RETENTION_DAYS:-}
    EVENT_RETENTION_DAYS: ${EVENT_RETENTION_DAYS:-}
    LOG_LEVEL: ${LOG_LEVEL:-}
  volumes:
    - type: bind
      source: ${POLICY_FILE:-./ledgerhook.yaml}
      target: /etc/ledgerhook/ledgerhook.yaml
      read_only: true
      bind:
        # Docker would otherwise put an empty folder in the place of a missing file.
        create_host_path: false
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  api:
    <<: *ledgerhook
    command: [serve, --role, api]
    ports:
      - 127.0.0.1:${PORT:-3000}:3000

  worker:
    <<: *ledgerhook
    command: [serve, --role, worker]

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: ledgerhook
      POSTGRES_PASSWORD: *database-password
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on its socket too early.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ledgerhook]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds only wake-ups. What is owed is in PostgreSQL.
    command: [redis-server, --save, '', --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  postgres:

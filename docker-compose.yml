name: pannier

x-pannier: &pannier
  build: .
  init: true
  environment:
    PANNIER_API_KEY: ${PANNIER_API_KEY:-}
    PANNIER_CORS_ORIGINS: ${PANNIER_CORS_ORIGINS:-}
    PANNIER_SHOPIFY_SECRET: ${PANNIER_SHOPIFY_SECRET:-}
    PANNIER_TIMEZONE: ${PANNIER_TIMEZONE:-}
    PANNIER_WOOCOMMERCE_SECRET: ${PANNIER_WOOCOMMERCE_SECRET:-}
  volumes:
    - config:/config:ro
    - data:/data

services:
  secrets:
    <<: *pannier
    entrypoint: [make-secrets]
    command: []
    environment:
      POSTGRES_ADDRESS: postgres:5432
    volumes:
      - config:/config

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: pannier
      POSTGRES_PASSWORD_FILE: /config/postgres-password
    volumes:
      - config:/config:ro
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pannier]
      interval: 2s
      retries: 60
    depends_on:
      secrets:
        condition: service_completed_successfully

  migrate:
    <<: *pannier
    command: [migrate]
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *pannier
    command: [serve, --host, 0.0.0.0]
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:${PANNIER_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready')"]
      interval: 10s
      start_period: 120s
    depends_on: &migrated
      migrate:
        condition: service_completed_successfully

  trainer:
    <<: *pannier
    command: [worker, --every, 24h, --keep, "10"]
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, pannier, models, list]
      interval: 60s
    depends_on: *migrated

volumes:
  config:
  data:
  postgres:

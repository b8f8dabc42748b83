# Production mode on one host. See docs/production.md.

x-tokenbook: &tokenbook
  build: .
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://tokenbook@postgres/tokenbook
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    REDIS_URL: redis://redis/0
  env_file: .env # any TOKENBOOK_ setting
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *tokenbook
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 1h # an upgrade may read every request before it serves

  worker:
    <<: *tokenbook
    command: worker

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: tokenbook
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tokenbook]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it carries only wake-ups

volumes:
  data:
  postgres:

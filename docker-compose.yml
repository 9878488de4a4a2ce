name: emotrace

# No `image`: Compose refuses to build one tag for several services. They share the layers.
x-emotrace: &emotrace
  build:
    context: .
    dockerfile: deploy/Dockerfile
  pull_policy: build
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    EMOTRACE_KAFKA: kafka:19092
    EMOTRACE_REDIS: redis://redis:6379
    EMOTRACE_WEBHOOK_URL: ${EMOTRACE_WEBHOOK_URL:-}
    EMOTRACE_WEBHOOK_SECRET: ${EMOTRACE_WEBHOOK_SECRET:-}
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
    first-key: { condition: service_completed_successfully }

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  kafka:
    image: apache/kafka:4.1.0
    user: appuser
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      <<: *check
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]

  redis:
    image: redis:7.2-bookworm
    user: redis
    restart: unless-stopped
    # Left to itself, Redis keeps the start of a commit that a crash tore, and runs it at a later load.
    command:
      - sh
      - -c
      - |
        manifest=appendonlydir/appendonly.aof.manifest
        [ ! -f $$manifest ] || echo y | redis-check-aof --fix $$manifest
        exec redis-server --appendonly yes --maxmemory-policy noeviction --save "" "$$@"
      - redis
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  # Inside its container the API listens beyond loopback, which it does only once a key exists.
  first-key:
    <<: *emotrace
    restart: "no"
    entrypoint: [sh, -c]
    command:
      - umask 077; [ -s /data/admin.key ] || emotrace keys create --tenant default --role admin > /data/admin.key
    volumes: ["key:/data"]
    depends_on:
      redis: { condition: service_healthy }

  api:
    <<: *emotrace
    command: [serve]
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["key:/data:ro"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8470/readyz')"]

  # docker compose up --scale worker=3
  worker:
    <<: *emotrace
    command: [worker]
    deploy:
      replicas: 2
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8471/healthz')"]

  prometheus:
    image: prom/prometheus:v3.5.0
    user: nobody
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.0
    user: "472"
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  redis:
  key:
  prometheus:
  grafana:

# The whole system on one machine, with a simulated fleet. docs/operations.md says how to start it.

x-stream-ad: &stream-ad
  build: ..
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    STREAM_AD_DATABASE__URL: postgresql://stream-ad@postgres/stream-ad
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password, and put it in deploy/.env}
    STREAM_AD_KAFKA__BOOTSTRAP_SERVERS: kafka:9092
    STREAM_AD_ALERTS__ALERTMANAGERS: http://alertmanager:9093
    STREAM_AD_ALERTS__CONSOLE_URL: http://localhost:8000
    # What the simulated stores have in common.
    STREAM_AD_DEFAULTS__COUNTRY: BE
    STREAM_AD_DEFAULTS__TARIFF: "0.0055"
  depends_on:
    setup: {condition: service_completed_successfully}
    kafka: {condition: service_healthy}

services:
  setup:
    <<: *stream-ad
    restart: "no"
    entrypoint: [sh, /setup.sh]
    healthcheck: {disable: true}
    volumes: ["./setup.sh:/setup.sh:ro", "token:/data"]
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *stream-ad
    command: [run, --role, worker]
    deploy: {replicas: 2}

  learner:
    <<: *stream-ad
    command: [run, --role, learner]

  web:
    <<: *stream-ad
    command: [run, --role, web]
    ports: ["127.0.0.1:8000:8000"]

  feed:
    <<: *stream-ad
    restart: on-failure
    entrypoint: [sh, /feed.sh]
    healthcheck: {disable: true}
    volumes: ["./feed.sh:/feed.sh:ro", "feed:/data"]

  postgres:
    image: postgres:17.11-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: stream-ad
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password, and put it in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, as the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stream-ad]
      interval: 5s
      retries: 24

  kafka:
    image: apache/kafka:4.3.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/9092"]
      interval: 5s
      retries: 24

  prometheus:
    image: prom/prometheus:v3.5.2
    restart: unless-stopped
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - token:/etc/stream-ad:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    depends_on:
      setup: {condition: service_completed_successfully}

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --data.retention=2400h  # Longer than the repeat_interval, which it would cut short.
      - --web.external-url=http://localhost:9093
      - --cluster.listen-address=
    volumes: ["./alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:12.4.10
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Choose a password, and put it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

volumes:
  alertmanager:
  feed:
  grafana:
  kafka:
  postgres:
  prometheus:
  token:

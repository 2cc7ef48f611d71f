# Untested: no Docker engine was at hand. See docs/install.md.
# One Kafka node, a server and its statistics. Ports are open to this machine only.
x-cnn: &cnn
  build: .
  restart: unless-stopped
  depends_on:
    kafka: {condition: service_healthy}

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      retries: 10

  serve:
    <<: *cnn
    command: [serve, --brokers, "kafka:19092", --instance, serve, --model, "${CNN_MODEL:-zoo/lenet5}", --http, "0.0.0.0:8080"]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./models:/models:ro"] # A folder, so that a replaced model is seen.
    environment:
      CNN_HTTP_TOKEN: ${CNN_HTTP_TOKEN:?set it to a secret of your choice}

  stats:
    <<: *cnn
    command: [stats, --brokers, "kafka:19092", --instance, stats]

volumes:
  kafka:

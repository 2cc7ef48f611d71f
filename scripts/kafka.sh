#!/usr/bin/env bash
# Runs Apache Kafka on loopback, for tests and benchmarks. Needs Java 17 and Maven.
#
#   scripts/kafka.sh fetch DIR             download Kafka's jars into DIR/libs, once
#   scripts/kafka.sh start DIR [1|3]       start a new, empty cluster and print its addresses
#   scripts/kafka.sh kill DIR NODE         kill -9 one broker; they are numbered from 1
#   scripts/kafka.sh revive DIR NODE       start that broker again, with its data
#   scripts/kafka.sh stop DIR              stop the cluster and delete its data
#
# KAFKA_PORT (19092) is the first of the ports used, two for each broker. KAFKA_HEAP (512m) is each
# broker's heap. KAFKA_LIBS names another folder for the jars, so that clusters can share them.
# KAFKA_PROPERTIES has lines to add to each broker's settings, which outrank those here.
set -euo pipefail

version=4.4.0
command=${1:-}
mkdir -p "${2:?usage: kafka.sh fetch|start|kill|revive|stop DIR}"
dir=$(cd "$2" && pwd)
libs=${KAFKA_LIBS:-$dir/libs}
first_port=${KAFKA_PORT:-19092}

fetch() {
  [[ -f $libs/kafka_2.13-$version.jar ]] && return
  cat >"$dir/pom.xml" <<EOF
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>$version</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
EOF
  mvn -q -B -f "$dir/pom.xml" dependency:copy-dependencies -DoutputDirectory="$libs" >&2
}

broker_port() { echo $((first_port + 2 * ($1 - 1))); }

# configure NODE COUNT leaves Kafka's defaults alone, but for what a small cluster needs.
configure() {
  local node=$1 count=$2 port voters=() i
  port=$(broker_port "$node")
  for ((i = 1; i <= count; i++)); do voters+=("$i@127.0.0.1:$(($(broker_port $i) + 1))"); done
  mkdir -p "$dir/node$node"
  cat >"$dir/node$node/server.properties" <<EOF
process.roles=broker,controller
node.id=$node
controller.quorum.voters=$(IFS=, && echo "${voters[*]}")
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$((port + 1))
advertised.listeners=PLAINTEXT://127.0.0.1:$port
controller.listener.names=CONTROLLER
log.dirs=$dir/node$node/data
default.replication.factor=$count
min.insync.replicas=$((count / 2 + 1))
offsets.topic.replication.factor=$count
offsets.topic.num.partitions=4
transaction.state.log.replication.factor=$count
transaction.state.log.min.isr=$((count / 2 + 1))
transaction.state.log.num.partitions=4
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=8388608
${KAFKA_PROPERTIES:-}
EOF
}

# The collector is set as in Kafka's own start script.
java_options=(-cp "$libs/*" "-Xmx${KAFKA_HEAP:-512m}" -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -Dorg.slf4j.simpleLogger.showDateTime=true)

launch() {
  local home=$dir/node$1
  nohup java "${java_options[@]}" kafka.Kafka "$home/server.properties" </dev/null >"$home/log" 2>&1 &
  echo $! >"$home/pid"
}

# running NODE also checks that the process id has not passed to another program.
running() {
  [[ -f $dir/node$1/pid ]] && [[ $(ps -ww -o args= -p "$(<"$dir/node$1/pid")") == *"$dir/node$1/"* ]]
}

await() {
  local deadline=$((SECONDS + 180))
  until sleep 0.3 && grep -q 'Kafka Server started' "$dir/node$1/log"; do
    if ((SECONDS > deadline)) || ! running "$1"; then
      tail -n 30 "$dir/node$1/log" >&2
      echo "broker $1 did not start" >&2
      exit 1
    fi
  done
}

kill_node() {
  if running "$1"; then kill -9 "$(<"$dir/node$1/pid")"; fi
  while running "$1"; do sleep 0.1; done
}

stop() {
  for node in 1 2 3; do kill_node $node; done
  rm -rf "$dir"/node[123] "$dir/brokers"
}

start() {
  local count=$1 node addresses=()
  [[ $count == [13] ]] || { echo "a cluster has 1 or 3 brokers, not $count" >&2 && exit 2; }
  fetch
  stop
  for ((node = 1; node <= count; node++)); do
    configure $node "$count"
    java "${java_options[@]}" -XX:TieredStopAtLevel=1 kafka.tools.StorageTool format --cluster-id Y25uLXRlc3QtY2x1c3RlcQ \
      --config "$dir/node$node/server.properties" >"$dir/node$node/log" 2>&1 || { cat "$dir/node$node/log" >&2 && exit 1; }
    addresses+=("127.0.0.1:$(broker_port $node)")
  done
  for ((node = 1; node <= count; node++)); do launch $node; done
  for ((node = 1; node <= count; node++)); do await $node; done
  (IFS=, && echo "${addresses[*]}") | tee "$dir/brokers"
}

case $command in
fetch) fetch ;;
start) start "${3:-1}" ;;
kill) kill_node "${3:?which broker?}" ;;
revive) launch "${3:?which broker?}" && await "$3" ;;
stop) stop ;;
*) echo "unknown command '$command'; use fetch, start, kill, revive or stop" >&2 && exit 2 ;;
esac

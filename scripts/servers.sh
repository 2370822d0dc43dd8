# The servers of the demo and the tests: on loopback, with the login test / test.

servers=(postgres redis clickhouse mongodb)
declare -A data=([postgres]=$home/postgres [redis]=$home/redis [clickhouse]=$home/clickhouse [mongodb]=$home/mongodb-data)
declare -A pid_file=([postgres]=postmaster.pid [redis]=pid [clickhouse]=pid [mongodb]=pid)

pid_of() { head -n 1 "${data[$1]}/${pid_file[$1]}" 2>/dev/null; }

# A pid file outlives a crash, and its number may by now be another program's.
running() {
  local pid
  pid=$(pid_of "$1") && [ -n "$pid" ] &&
    { grep -qsaF "${data[$1]}" "/proc/$pid/cmdline" || { [ "$1" = redis ] && [ "/proc/$pid/cwd" -ef "${data[redis]}" ]; }; }
}

port_in_use() { grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0-9A-F:]+ 0A " /proc/net/tcp /proc/net/tcp6; }

# Sets postgres_port and its like. A server keeps its port from one start to the next unless another program took it.
# The range lies below the kernel's own, and above that of testing/Servers.freePort.
choose_ports() {
  local server port chosen=""
  [ ! -f "$home/ports" ] || . "$home/ports"
  for server in "${servers[@]}"; do
    port=${server}_port
    until [ -n "${!port:-}" ] && { running "$server" || { ! port_in_use "${!port}" && [[ $chosen != *=${!port}* ]]; }; }; do
      printf -v "$port" %d $((22000 + RANDOM % 10000))
    done
    chosen+="$port=${!port}"$'\n'
  done
  printf %s "$chosen" >"$home/ports.new"
  mv "$home/ports.new" "$home/ports"
}

# within SECONDS COMMAND...: repeats the command until it succeeds.
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

not_started() {
  tail -n 20 "${data[$1]}/log" >&2
  fail "$1 did not start"
}

start_postgres() {
  if [ ! -d "$1" ]; then
    rm -rf "$1.new"
    echo test >"$home/password"
    scripts/as-user.sh initdb --pgdata "$1.new" --username test --pwfile "$home/password" \
      --auth scram-sha-256 --encoding UTF8 --locale C.UTF-8 --no-sync >/dev/null
    mv "$1.new" "$1"
  fi
  scripts/as-user.sh pg_ctl start --silent --pgdata "$1" --log "$1/log" --options \
    "-p $postgres_port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=400 -c shared_buffers=1GB -c max_wal_size=4GB -c fsync=off" ||
    not_started postgres
  psql --no-psqlrc --quiet "postgres://test:test@127.0.0.1:$postgres_port/postgres" \
    <<<"SELECT 'CREATE DATABASE demo' WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'demo') \gexec"
}

redis_answers() { [ "$(REDISCLI_AUTH=test redis-cli -p "$redis_port" ping 2>/dev/null)" = PONG ]; }

start_redis() {
  mkdir -p "$1"
  redis-server --bind 127.0.0.1 --port "$redis_port" --requirepass test --dir "$1" --appendonly yes \
    --daemonize yes --pidfile "$1/pid" --logfile "$1/log"
  within 60 redis_answers || not_started redis
}

start_clickhouse() {
  if [ ! -x "$home/clickhouse-engine/clickhouse" ]; then
    needs npm "install Node.js, for instance with: apt-get install npm"
    needs cc "install a C compiler, for instance with: apt-get install gcc libc6-dev"
  fi
  CH_CACHE=$home/clickhouse-engine scripts/start-clickhouse.sh "$1" "$clickhouse_port" || fail "clickhouse did not start"
  curl --noproxy '*' -fsS "http://test:test@127.0.0.1:$clickhouse_port" -d 'CREATE DATABASE IF NOT EXISTS demo ENGINE = Atomic'
}

start_mongodb() {
  conda_install mongodb mongodb=8
  mkdir -p "$1"
  "$home/mongodb/bin/mongod" --bind_ip 127.0.0.1 --port "$mongodb_port" --nounixsocket --dbpath "$1" \
    --fork --pidfilepath "$1/pid" --logpath "$1/log" --logappend >/dev/null || not_started mongodb
}

start_servers() {
  local server
  choose_ports
  for server in "${servers[@]}"; do
    if ! running "$server"; then
      rm -f "${data[$server]}/${pid_file[$server]}"
      "start_$server" "${data[$server]}"
    fi
  done
}

# Every thread counts: a dying server loses its pid file and its command line before it lets go of its port.
ended() { ! grep -qs '^State:.[^Z]' "/proc/$1"/task/*/status; }

# To PostgreSQL, QUIT is a crash of all its processes; KILL would leave the others running.
crash() {
  local pid
  running "$1" || fail "$1 is not running"
  pid=$(pid_of "$1")
  kill "-$([ "$1" = postgres ] && echo QUIT || echo KILL)" "$pid"
  within 60 ended "$pid"
}

stop_servers() {
  local server pid stopping=()
  for server in "${servers[@]}"; do
    running "$server" || continue
    pid=$(pid_of "$server")
    stopping+=("$pid")
    if [ "$server" = clickhouse ]; then echo 1<>"${data[clickhouse]}/stop"; else kill -INT "$pid"; fi
  done
  for pid in "${stopping[@]}"; do
    within 60 ended "$pid" || kill -KILL "$pid"
  done
}

up() {
  use_tools
  exclusively start_servers
}

down() { exclusively stop_servers; }

print_env() {
  exclusively choose_ports
  cat <<TEXT
export TIDEMARK_POSTGRES_URL=postgres://test:test@127.0.0.1:$postgres_port/demo
export TIDEMARK_REDIS_URL=redis://:test@127.0.0.1:$redis_port
export TIDEMARK_CLICKHOUSE_URL=http://test:test@127.0.0.1:$clickhouse_port/demo
export TIDEMARK_MONGODB_URL=mongodb://127.0.0.1:$mongodb_port
unset TIDEMARK_LEDGER_URL
export JAVA_HOME=$(printf %q "$home/tools/lib/jvm") PATH=$(printf %q "$home/tools/bin"):\$PATH
TEXT
}

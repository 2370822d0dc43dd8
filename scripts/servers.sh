# The servers of the demo and the tests: on loopback, with the login test / test.

postgres_port=15432 redis_port=16379 clickhouse_port=18123 mongodb_port=17017

alive() { [ -s "$1" ] && kill -0 "$(head -n 1 "$1")" 2>/dev/null; }

start_postgres() {
  local data=$home/postgres as_user=()
  ! alive "$data/postmaster.pid" || return 0
  # PostgreSQL refuses to run as root.
  [ "$(id -u)" != 0 ] || as_user=(unshare --user --map-user=1000 --map-group=1000)
  [ -d "$data" ] || "${as_user[@]}" initdb --pgdata "$data" --username test --pwfile <(echo test) \
    --auth scram-sha-256 --encoding UTF8 --locale C.UTF-8 --no-sync >/dev/null
  "${as_user[@]}" setsid pg_ctl start --silent --pgdata "$data" --log "$data/log" --options \
    "-p $postgres_port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=400 -c shared_buffers=1GB -c max_wal_size=4GB -c fsync=off"
}

start_redis() {
  local data=$home/redis
  ! alive "$data/pid" || return 0
  mkdir -p "$data"
  redis-server --bind 127.0.0.1 --port $redis_port --requirepass test --dir "$data" --appendonly yes \
    --daemonize yes --pidfile "$data/pid" --logfile "$data/log"
}

start_clickhouse() {
  alive "$home/clickhouse/pid" ||
    CH_CACHE=$home/clickhouse-engine scripts/start-clickhouse.sh "$home/clickhouse" $clickhouse_port
}

start_mongodb() {
  local data=$home/mongodb-data
  conda_install mongodb mongodb=8
  ! alive "$data/pid" || return 0
  mkdir -p "$data"
  "$home/mongodb/bin/mongod" --bind_ip 127.0.0.1 --port $mongodb_port --nounixsocket --dbpath "$data" \
    --fork --pidfilepath "$data/pid" --logpath "$data/log" >/dev/null
}

up() {
  use_tools
  start_postgres
  start_redis
  start_clickhouse
  start_mongodb
}

down() {
  local pid
  for pid in postgres/postmaster.pid redis/pid clickhouse/pid mongodb-data/pid; do
    ! alive "$home/$pid" || kill -INT "$(head -n 1 "$home/$pid")"
  done
}

print_env() {
  cat <<TEXT
export TIDEMARK_POSTGRES_URL=postgres://test:test@127.0.0.1:$postgres_port/demo
export TIDEMARK_REDIS_URL=redis://:test@127.0.0.1:$redis_port
export TIDEMARK_CLICKHOUSE_URL=http://test:test@127.0.0.1:$clickhouse_port/demo
export TIDEMARK_MONGODB_URL=mongodb://127.0.0.1:$mongodb_port
export JAVA_HOME=$(printf %q "$home/tools/lib/jvm") PATH=$(printf %q "$home/tools/bin"):\$PATH
TEXT
}

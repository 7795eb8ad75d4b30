#!/usr/bin/env bash
# Runs a whole farm on this machine's loopback until Ctrl-C: HAProxy, three daemons and Redis.
# Usage: examples/farm/start.sh DIRECTORY [PORT]
# HAProxy listens on PORT (7440), the daemons on PORT+1 to PORT+3 and Redis on PORT+4. MIRCTL is the binary's path.
set -euo pipefail
(($# == 1 || $# == 2)) || { echo "usage: $0 DIRECTORY [PORT]" >&2 && exit 2; }
umask 077
mkdir -p "$1"
farm=$(realpath "$1")
port=${2:-7440}
mirctl=${MIRCTL:-mirctl}
PATH=$PATH:/usr/sbin
for program in "$mirctl" haproxy redis-server; do
  command -v "$program" >/dev/null || { echo "$program is not installed, or not on the PATH" >&2 && exit 1; }
done

stop_servers() {
  # shellcheck disable=SC2046 # One word for each process.
  kill $(jobs -pr) 2>/dev/null || true
  wait
}
trap stop_servers EXIT
trap exit INT TERM HUP

# start_server NAME TEXT COMMAND...: runs COMMAND in the background, and waits for TEXT in its log.
start_server() {
  local log=$farm/$1.log
  : >"$log"
  "${@:3}" >>"$log" 2>&1 &
  echo $! >"$farm/$1.pid"
  until grep -q "$2" "$log"; do
    kill -0 $! 2>/dev/null || { echo "$1 did not start:" >&2 && cat "$log" >&2 && exit 1; }
    sleep 0.05
  done
}

export FARM_SECRETS=$farm/secrets FARM_ADDRESS=127.0.0.1:$port
[[ -d $FARM_SECRETS ]] || "$mirctl" credentials "$FARM_SECRETS"
password=$FARM_SECRETS/redis-password
[[ -s $password ]] || head -c 24 /dev/urandom | base64 >"$password"

cat >"$farm/redis.conf" <<END
bind 127.0.0.1
port $((port + 4))
requirepass $(<"$password")
maxmemory 1gb
maxmemory-policy allkeys-lru
save ""
END
start_server redis 'Ready to accept' redis-server "$farm/redis.conf" --dir "$farm"

for n in 1 2 3; do
  address=127.0.0.1:$((port + n))
  export "FARM_DAEMON$n=$address"
  start_server "daemon$n" listening "$mirctl" serve --listen "tls:$address" --credentials "$FARM_SECRETS/server.pem" \
    --cache-dir "$farm/cache$n" --shared-cache "redis://127.0.0.1:$((port + 4))" --shared-cache-password-file "$password"
done
# Without -dR, a second HAProxy could share the port unnoticed.
start_server haproxy 'Loading success' haproxy -W -db -dR -f "$(dirname "$0")/haproxy.cfg"

echo "The farm is up, with its logs in $farm. To use it:"
printf '  export MIRCTL_SERVER=tls:%s MIRCTL_CREDENTIALS=%q\n' "$FARM_ADDRESS" "$FARM_SECRETS/client.pem"
wait

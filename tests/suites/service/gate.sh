# shellcheck shell=sh
# Runs before llc. It logs each compile of the daemon, waits while `closed` exists, and crashes if `crash` does.
# Only a client's llc has MIRCTL_LLC_VISITED.
gate=${0%/*}
if [ "$1" != --version ] && [ -z "$MIRCTL_LLC_VISITED" ]; then
  echo $$ >>"$gate/runs"
  while [ -e "$gate/closed" ]; do sleep 0.01; done
  if [ -e "$gate/crash" ]; then
    echo "LLVM ERROR: simulated fatal error" >&2
    kill -s ABRT $$
  fi
fi

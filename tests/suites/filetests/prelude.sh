# shellcheck shell=bash
# Precedes the RUN lines of every filetest. `set -e` ignores a failure before `&&` or `||`, after `!`, and inside `$(...)`
# or `<(...)`. These functions append such a failure to $TEST_FAILURES, and the runner fails the test if that file exists.

record_failure() {
  echo "$*" >>"$TEST_FAILURES"
}

# mirctl must succeed, unless `not` or `expect_status` runs it.
mirctl() {
  local status=0
  env mirctl "$@" || status=$?
  if ((status != 0)); then
    record_failure "mirctl $* exited with status $status"
  fi
  return "$status"
}

# Keeps `command -v mirctl` printing the path of the executable.
command() {
  if [[ $1 == -v ]]; then type -P "$2"; else builtin command "$@"; fi
}

# Usage: expect_status PATTERN COMMAND...
expect_status() {
  local status=0
  env "${@:2}" || status=$?
  # shellcheck disable=SC2053 # $1 is a glob pattern.
  if [[ $status != $1 ]]; then
    record_failure "${*:2} exited with status $status; expected $1"
    return 1
  fi
}

# LLVM's `not` accepts any exit status but 0, including the 101 of a Rust panic.
not() {
  if [[ $1 == --crash ]]; then env not "$@"; else expect_status '[12]' "$@"; fi
}

# Follows every command of the test.
require_success() {
  local status=$?
  if ((status != 0)); then
    exit "$status"
  fi
}

set -o errtrace
trap 'record_failure "$BASH_COMMAND exited with status $?"' ERR

#!/usr/bin/env bash
# Usage: test-sanitized.sh BUILD_FOLDER SANITIZERS
# Reports go to files, because a test may not notice one from an `ebbway serve` that it started.
set -euo pipefail

reports=$PWD/$1/sanitizer-reports
rm -rf "$reports"
mkdir -p "$reports"
export TSAN_OPTIONS=log_path=$reports/report:suppressions=$PWD/scripts/tsan.supp
export UBSAN_OPTIONS=log_path=$reports/report
# Abseil's library does not undo the poisoning that its headers do.
export ASAN_OPTIONS=log_path=$reports/report:allow_user_poisoning=0

status=0
make test BUILD="$1" OPTIMISE=-Og CMAKE_FLAGS=-DEBBWAY_SANITIZE="$2" || status=$?
if [[ -n $(ls "$reports") ]]; then
  cat "$reports"/* >&2
  exit 1
fi
exit "$status"

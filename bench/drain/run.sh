#!/usr/bin/env bash
# Usage: run.sh BUILD_DIR
# Upgrades nodes with `kubectl drain` and with `ebbway drain --rolling`, at the same concurrency, and
# then parts of a large cluster. Last, times evictions with and without the start-first webhook.
set -euo pipefail
cmake --build "$1" --target drain_bench scale_bench eviction_bench
"$1/bin/drain_bench"
"$1/bin/scale_bench"
"$1/bin/eviction_bench"

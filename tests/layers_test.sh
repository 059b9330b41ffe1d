#!/usr/bin/env bash
# Usage: layers_test.sh TABLE
set -euo pipefail
check=$(dirname "$0")/../scripts/check-layers.sh
pkg=$(mktemp -d)
trap 'rm -rf "$pkg"' EXIT
mkdir "$pkg/planner" "$pkg/executor" "$pkg/server"
echo '#include "pkg/scheduler/scheduler.h"' >"$pkg/planner/a.h"
echo '#include "pkg/controllers/lease.h"' >"$pkg/server/b.cpp"
"$check" "$1" "$pkg"

for wrong in planner:pkg/json/view.h planner:../cli/output.h server:pkg/cli/command.h \
  executor:pkg/kube/client.h executor:pkg/json/view.h; do
  echo "#include \"${wrong#*:}\"" >"$pkg/${wrong%:*}/c.cpp"
  said=$("$check" "$1" "$pkg" 2>&1) && exit 1
  [[ $said == *"c.cpp:1: error: ${wrong%:*} may not include ${wrong#*:}"* ]]
  rm "$pkg/${wrong%:*}/c.cpp"
done

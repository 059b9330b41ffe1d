#!/usr/bin/env bash
# Usage: lint.sh BUILD_DIR JOBS [FOLDER_PATTERN]   check everything, or clang-tidy on some folders
#        lint.sh --format                          rewrite the sources with clang-format
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t sources < <(git ls-files --cached --others --exclude-standard '*.cpp' '*.h')
mapfile -t scripts < <(git ls-files --cached --others --exclude-standard '*.sh' .ci/run)

if [[ $1 == --format ]]; then
  exec clang-format -i "${sources[@]}"
fi

clang-format --dry-run --Werror "${sources[@]}"
shellcheck "${scripts[@]}"
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' "$1/compile_commands.json" | sort -u | grep -E "${3:-.}" |
  xargs -d '\n' -n 1 -P "$2" clang-tidy -p "$1" --quiet --config-file=.clang-tidy
echo "lint: clean"

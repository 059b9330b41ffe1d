#!/usr/bin/env bash
# Usage: make-environment.sh PREFIX FILE
# Installs the conda environment FILE in PREFIX, unless PREFIX was made from the same file.
set -euo pipefail
prefix=$1
file=$2

if ! cmp -s "$file" "$prefix/environment.yml"; then
  if command -v micromamba >/dev/null; then
    create=(micromamba create --yes --quiet)
  elif command -v mamba >/dev/null; then
    create=(mamba env create --yes --quiet)
  elif command -v conda >/dev/null; then
    create=(conda env create --yes --quiet)
  else
    echo "ebbway's toolchain comes from conda-forge, and needs micromamba, mamba or conda on PATH." >&2
    echo "To get one: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
  fi
  echo "Installing $file in $prefix"
  rm -rf "$prefix"
  "${create[@]}" --prefix "$prefix" --file "$file"
fi
cp "$file" "$prefix/environment.yml"

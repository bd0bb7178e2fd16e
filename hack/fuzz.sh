#!/usr/bin/env bash
# Usage: fuzz.sh BUILD SECONDS
# Runs each fuzzer for that long. The corpus stays in BUILD, so the next run goes on from there.
set -euo pipefail

for fuzzer in "$1"/bin/*_fuzz; do
  name=$(basename "$fuzzer")
  corpus=$1/corpus/$name
  mkdir -p "$corpus"
  # The lines of fuzz-seeds.txt are "FUZZER INPUT", with printf's escapes.
  count=0
  while read -r owner input; do
    count=$((count + 1))
    [[ $owner != "$name" ]] || printf '%b' "$input" >"$corpus/seed-$count"
  done <"$(dirname "$0")/fuzz-seeds.txt"
  if ! "$fuzzer" -max_total_time="$2" -timeout=5 -artifact_prefix="$1/$name-" "$corpus" 2>"$1/$name.log"; then
    tail -n 60 "$1/$name.log" >&2
    exit 1
  fi
  echo "$name: $(tail -n 1 "$1/$name.log")"
done
